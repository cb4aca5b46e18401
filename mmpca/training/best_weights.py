BEST_STEP = 'best_step'  # SHIM for report.py
