# For the model. A small model is shown only the first paragraph.
description: |
  Write the JavaScript function syllables(word), which counts the syllables of a lower-case English word.

  The score is the share of words that it gets right. It will be judged on other words, so find rules, and do not
  list words. It cannot read files or start processes.

# The starting program. Each candidate takes its place, in a copy of this folder.
program: program.mjs

# A shell command, whose output ends with JSON: {"score": 0.5, "metrics": {…}, "feedback": "…"} or {"error": "…"}.
evaluate: node evaluate.mjs words.json

# Optional. The search never has these files, and the model never sees this score.
heldOut:
  evaluate: node evaluate.mjs held-out.json
  files: [held-out.json]

minimize: false
evalTimeout: 20
