"""Speed, as ratios against `baselines.py` measured side by side in one run."""
