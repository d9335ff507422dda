from .wrap_eval import run_shinka_eval
