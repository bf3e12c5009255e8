from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from alerts.delivery import send_test
from alerts.forms import ChannelForm
from alerts.kinds import KINDS
from alerts.models import Channel, Delivery
from alerts.serializers import ChannelSerializer
from common.controls import posted
from common.redirects import after_saving, show_refusal, try_to_delete
from datasources.serializers import refusal
from engine.errors import SyncError
from teams import audit

_SHOWN_DELIVERIES = 20


def channel_list(request: HttpRequest) -> HttpResponse:
    channels = Channel.objects.prefetch_related("projects")
    context = {
        "rows": [(channel, _(KINDS[channel.kind].label)) for channel in channels],
        "deliveries": Delivery.objects.select_related("channel")[:_SHOWN_DELIVERIES],
    }
    return render(request, "alerts/list.html", context)


def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    saved = None if pk is None else get_object_or_404(Channel, pk=pk)
    form, answer = ChannelForm(saved, posted(request)), ""
    action = request.POST.get("action")
    if action in ("save", "test"):
        # A test needs no name yet.
        name = form.name if action == "save" else get_random_string(32)
        serializer = ChannelSerializer(saved, data=form.spec | {"name": name})
        if not serializer.is_valid():
            form.errors = serializer.errors
        elif action == "save":
            return after_saving(request, serializer.save(), "channel-list")
        else:
            try:
                serializer.test()
                answer = _("The test message was sent.")
            except SyncError as error:
                form.errors = refusal(error)
    return render(request, "alerts/form.html", {"form": form, "answer": answer})


@require_POST
def try_out(request: HttpRequest, pk: int) -> HttpResponse:
    with show_refusal(request):
        send_test(get_object_or_404(Channel, pk=pk))
        messages.success(request, _("The test message was sent."))
    return redirect("channel-list")


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    return try_to_delete(request, get_object_or_404(Channel, pk=pk), audit.delete, "channel-list")
