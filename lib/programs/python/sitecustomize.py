"""Python imports this as it starts, so the evaluator's subprocesses keep the candidate apart too."""
from skerry_apart import interception

interception.install()
interception.take_over_script()
