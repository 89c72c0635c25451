"""The verbs of Phase II."""

from typing import TYPE_CHECKING

from genrc.study.base import Verbs

if TYPE_CHECKING:
    import pandas as pd

    from genrc.study.phase2.building import Built


class PhaseTwo(Verbs):
    """The verbs of Phase II. `serve`, `simulate`, `status` and `analyze` cover it too."""

    def phase2(self, images: bool = True) -> "Built":
        """Make the images to rate from the models of the people who are kept.

        Running it again adds people who have finished since. With `images=False`, nothing is
        rendered, and only simulated people can rate.
        """
        from genrc.study.phase2.building import build

        with self._changing() as folder:
            return build(folder, images=images)

    def invitations(self, url: str = "") -> "pd.DataFrame":
        """The makers yet to return, with `platform_id` and their personal `link` after `url`.

        If new raters do the rating, it lists the people whom a platform should keep out.
        """
        from genrc.study.phase2.building import invitations

        return invitations(self._folder(), url)

    def ratings(self) -> "pd.DataFrame":
        """As `trials`, for Phase II. docs/phase2.md describes the columns."""
        from genrc.study.ratings import ratings

        return ratings(self._folder())
