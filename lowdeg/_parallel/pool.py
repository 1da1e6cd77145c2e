"""The interface of a pool, with its serial implementation."""

from collections.abc import Callable, Generator, Iterable, Sequence

from lowdeg._support import track_stage


class Pool:
    """Runs calls in this process. A subclass runs them in other processes, with the same results and errors."""

    def run_unordered[Item, Result](
        self, functions: Sequence[Callable[[Item], Result]], calls: Iterable[tuple[int, Item]]
    ) -> Generator[tuple[tuple[int, Item], Result]]:
        """Yield each call and its result, in completion order. A call is an index into `functions` and an argument."""
        return (((index, argument), functions[index](argument)) for index, argument in calls)

    def map[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item], count: int) -> list[Result]:
        """Apply `function` to the `count` items, report the progress, and return the results in order."""
        results = []
        for index, item in enumerate(items):
            with track_stage(index / count, (index + 1) / count):
                results.append(function(item))
        return results
