"""The button that ends a table's pause."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.redirects import show_refusal
from jobs.models import TableMapping
from runs.models import Trigger
from runs.table_pauses import resolve_and_run


@require_POST
def resolve(request: HttpRequest, pk: int, table: int) -> HttpResponse:
    mapping = get_object_or_404(TableMapping, job=pk, pk=table)
    with show_refusal(request):
        if run := resolve_and_run(mapping, request.POST.get("remedy", ""), Trigger.PAGE):
            return redirect(run)
        messages.success(request, _("Done."))
    return redirect("job", pk)
