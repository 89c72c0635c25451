"""A generator that takes no time, and people who have taken Phase I."""

import numpy as np

from genrc.store import makers, people

PHASE_TWO = {"phase": "2"}


class Swatches:
    """Renders a latent's first three numbers as a colour."""

    digest, arithmetic, space, rendered = "swatches", "float32", None, 0
    resolution = 32

    def render_each(self, latents, finish, size=None):
        for index, latent in enumerate(latents):
            self.rendered += 1
            shape = self.resolution, self.resolution, 3
            yield finish(index, np.full(shape, colour_of(latent), np.uint8))


def colour_of(latent):
    return np.clip(128 + 60 * latent[:3], 0, 255)


def sort_faces(api, count, parameter="id", start=0):
    """People take Phase I under the ids who0, who1 and so on. Returns their task pages."""
    tasks = [api.enrol(**{parameter: f"who{n}"}) for n in range(start, start + count)]
    for task in tasks:
        api.finish(task)
    return tasks


def come_back(api, token=None, **query):
    """Arrive for Phase II and consent, or stop at the page that comes instead."""
    query |= PHASE_TWO
    page = api.arrive(token, **query)
    if page["page"] != "consent":
        return page
    screen = {"width": 1440, "height": 900}
    enrolment = {"query": query, "screen": screen, "token": page["token"]}
    return api.post("enrol", enrolment | {"consent": page["version"]}).json()


def shown_to(api, task):
    """The (maker, value) at each position of a rater's plan."""
    with api.database.reading() as db:
        plan = people.plan(db, people.by_token(db, task["token"]))
        stored = makers.everyone(db)
    items = {item.id: (name, item.value) for name, maker in stored.items() for item in maker.items}
    return [items.get("".join(trial.faces)) for trial in plan]
