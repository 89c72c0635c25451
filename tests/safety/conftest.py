from collection.conftest import api_of, hosting, new_study, postgres  # noqa: F401
from phase2.conftest import swatches  # noqa: F401
