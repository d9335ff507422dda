from __future__ import annotations


class EvaluationResult:
    def __init__(self, metrics: dict, artifacts: dict | None = None) -> None:
        self.metrics = metrics
        self.artifacts = {} if artifacts is None else artifacts

    @classmethod
    def from_dict(cls, metrics: dict) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict:
        return self.metrics

    def has_artifacts(self) -> bool:
        return len(self.artifacts) > 0

    def get_artifact_keys(self) -> list[str]:
        return list(self.artifacts)
