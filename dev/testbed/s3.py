"""How a query reaches the S3 server that dev/s3.sh starts."""

from dataclasses import dataclass

from testbed.manifests import Json, unique

CREDENTIALS = {"AWS_ACCESS_KEY_ID": "rtq", "AWS_SECRET_ACCESS_KEY": "rtq-secret"}


@dataclass(frozen=True)
class S3:
    url: str

    @property
    def options(self) -> dict[str, str]:
        return {"aws_endpoint": self.url, "aws_allow_http": "true", "aws_region": "us-east-1"}

    def checkpoints(self) -> Json:
        """The fields of a spec that keep its checkpoints under a new prefix."""
        return {
            "checkpointLocation": f"s3://rtq/{unique('checkpoints')}",
            "checkpoint": {"options": self.options},
        }
