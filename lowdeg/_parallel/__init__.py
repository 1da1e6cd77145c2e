"""Calls in other processes, on this machine or on a Dask cluster. joblib and Dask load only when they are used."""

from lowdeg._parallel.pool import Pool
from lowdeg._parallel.workers import SERIAL, WORKER_OPTIONS, Scheduler, Workers

__all__ = ["SERIAL", "WORKER_OPTIONS", "Pool", "Scheduler", "Workers"]
