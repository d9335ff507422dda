from .evaluation_result import EvaluationResult
