"""The routes behind the researcher's page, all of which need the study's secret."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from genrc.experiment.access import same
from genrc.experiment.experiment import Experiment
from genrc.experiment.messages import Search
from genrc.experiment.status import Status, read_status
from genrc.server.http import bearer, read, reply
from genrc.store import people

_WRONG_SECRET = "Open this page by the whole link that genrc serve printed."


class ResearcherRoutes:
    """They only read."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self.routes = [
            Route("/api/status", self._overview),
            Route("/api/find", self._find, methods=["POST"]),
        ]

    async def _overview(self, request: Request) -> Response:
        status = await self._status(request)
        links = await asyncio.to_thread(lambda: self._experiment.links)
        return reply(_summed_up(status) | {"links": links})

    async def _find(self, request: Request) -> Response:
        status, search = await self._status(request), await read(request, Search)
        return reply({"people": [vars(person) for person in status.find(search.id)]})

    async def _status(self, request: Request) -> Status:
        if not same(bearer(request), self._experiment.keys.secret):
            raise HTTPException(403, _WRONG_SECRET)
        return await asyncio.to_thread(self._read)

    def _read(self) -> Status:
        with self._experiment.database.reading() as db:
            if people.secret(db) != self._experiment.keys.secret:  # Another server replaced it.
                raise HTTPException(403, _WRONG_SECRET)
            return read_status(db, self._experiment.settings, self._experiment.clock())


def _summed_up(status: Status) -> dict[str, object]:
    worrying = [vars(person) for person in status.worrying]
    return vars(status) | {
        "people": worrying,
        "phase2": status.phase2 and _summed_up(status.phase2),
    }
