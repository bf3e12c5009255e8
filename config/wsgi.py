"""The web application. Serve it with `gunicorn config.wsgi`."""

import gc

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from config.bodies import with_whole_bodies

application = with_whole_bodies(get_wsgi_application())

# With every view imported and then frozen, a full collection need not walk them during a request.
get_resolver().check()
gc.freeze()
# At the default of 700, a large page's own objects set off a full collection every few requests.
gc.set_threshold(20_000)
