"""What a reader left out of a file, or found odd in it, as warnings of bounded length."""

from collections import Counter, defaultdict

MAX_EXAMPLES = 5  # of each cause


class Remarks:
    """Counts remarks by their cause, and keeps the places of the first few."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._places: dict[str, list[str]] = defaultdict(list)

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, cause: str, place: str, detail: str = "") -> None:
        """Note one. There must be few different causes: what varies belongs in `detail`."""
        self._counts[cause] += 1
        if self._counts[cause] <= MAX_EXAMPLES:
            self._places[cause].append(f"{place} ({detail:.120})" if detail else place)

    def lines(self) -> list[str]:
        """Return a sentence for each cause, the commonest first."""
        return [
            f"{cause}: {'; '.join(self._places[cause])}"
            + (f"; and {count - MAX_EXAMPLES:,} more." if count > MAX_EXAMPLES else ".")
            for cause, count in self._counts.most_common()
        ]
