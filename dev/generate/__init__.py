"""The files that follow from the CRD, the chart and the error codes. dev/generate.sh runs this."""
