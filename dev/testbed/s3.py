"""How a query reaches the S3 server that dev/s3.sh starts."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from testbed.manifests import Json, unique
from testbed.programs import run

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

    def files(self, location: str) -> dict[str, int]:
        """The size of each object under an s3:// location, by its path within that."""
        bucket, _, prefix = f"{location.removeprefix('s3://')}/".partition("/")
        sizes: dict[str, int] = {}
        while True:
            after = quote(prefix + max(sizes, default=""), safe="")
            query = f"list-type=2&prefix={quote(prefix, safe='')}&start-after={after}"
            page = ElementTree.fromstring(self._request(f"s3://{bucket}?{query}"))
            for item in page.iterfind("{*}Contents"):
                path = item.findtext("{*}Key", "").removeprefix(prefix)
                sizes[path] = int(item.findtext("{*}Size", "0"))
            if page.findtext("{*}IsTruncated") != "true":
                return sizes

    def download(self, url: str, file: Path) -> None:
        self._request(url, "--output", file)

    def upload(self, url: str, file: Path) -> None:
        self._request(url, "--upload-file", file)

    def delete(self, url: str) -> None:
        self._request(url, "--request", "DELETE")

    def _request(self, url: str, *arguments: str | Path) -> str:
        return run(
            *("curl", "--silent", "--show-error", "--fail", "--noproxy", "*"),
            *("--aws-sigv4", "aws:amz:us-east-1:s3", "--user", ":".join(CREDENTIALS.values())),
            *("--header", "x-amz-content-sha256:UNSIGNED-PAYLOAD", *arguments),
            f"{self.url}/{url.removeprefix('s3://')}",
        )
