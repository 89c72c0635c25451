"""The verbs that turn answers into results."""

from typing import TYPE_CHECKING, Any

from genrc.study.base import Verbs

if TYPE_CHECKING:
    from genrc.study.analyzing.power import Power
    from genrc.study.analyzing.results import Results


class Analyzing(Verbs):
    """The verbs that turn answers into results."""

    def analyze(self, images: bool = True) -> "Results":
        """Exclude, fit, test and draw, and write it all to the `results` folder with a report.

        With `images=False`, nothing is rendered and no generator is needed.
        """
        from genrc.study.analyzing.results import analyze

        with self._changing() as folder:
            return analyze(folder, images=images)

    def power(self, **assumptions: Any) -> "Power":
        """Simulate this design at several sizes. The keywords are those of `genrc.power`."""
        from genrc.study.analyzing.power import power

        return power(self.path, **assumptions)
