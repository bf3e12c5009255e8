from django.utils.translation import gettext_lazy as _
from rest_framework import status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from alerts.delivery import send_test
from alerts.kinds import KINDS
from alerts.models import Channel
from alerts.serializers import ChannelSerializer, DeliverySerializer
from common.api import describe_list, get, paged, post
from common.paging import LatestFirst
from datasources.api import Kind, described
from teams import audit


@describe_list(_("The places that alerts go to. Secrets are never sent back."))
class ChannelViewSet(viewsets.ModelViewSet[Channel]):
    queryset = Channel.objects.prefetch_related("projects")
    serializer_class = ChannelSerializer

    def perform_destroy(self, instance: Channel) -> None:
        audit.delete(instance)

    @get(_("Each kind of alert channel, with its settings."), Kind(many=True), detail=False)
    def kinds(self, _request: Request) -> Response:
        return Response([described(name, kind) for name, kind in KINDS.items()])

    @post(_("Send a test message."), {204: None})
    def test(self, _request: Request, **_kwargs: int) -> Response:
        send_test(self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)

    @get(
        _("What it has sent or has yet to send, newest first."),
        DeliverySerializer(many=True),
        pagination_class=LatestFirst,
    )
    def deliveries(self, _request: Request, **_kwargs: int) -> Response:
        return paged(self, self.get_object().deliveries.all(), DeliverySerializer)
