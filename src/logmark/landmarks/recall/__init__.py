"""Finding landmarks again: kinds, similar moments, search and verdicts."""

Taste = None


def organise(moments, count):
    return []


def write_episodes(findings, path):
    findings.landmarks.write_parquet(path)
