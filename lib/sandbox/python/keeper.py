"""Starts the keeper of a warm sandbox. lib/sandbox/warm is the other side."""
import sys

# A new Python has these before it looks in its script's folder, so no file of the task can stand in for them.
BUILT_IN = set(sys.modules)

from skerry_warm import keeper

# This returns only in an evaluation's process, which then ends as any Python program does.
keeper.keep(BUILT_IN)()
