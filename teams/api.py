from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from common.api import describe_list, get, post
from common.paging import ById, LatestFirst
from common.validation import valid
from teams import access, audit
from teams.models import Event, Project, Token
from teams.serializers import (
    EventSerializer,
    PasswordSerializer,
    ProjectSerializer,
    TokenSerializer,
    UserSerializer,
    delete_user,
)


class ProjectViewSet(viewsets.ModelViewSet[Project]):
    queryset = Project.objects.all()
    serializer_class = ProjectSerializer
    filterset_fields = ["name"]

    def get_queryset(self) -> QuerySet[Project]:
        return access.projects().prefetch_related("members__user")

    def perform_destroy(self, instance: Project) -> None:
        audit.delete(instance)


@extend_schema_view(
    list=extend_schema(
        description=gettext_lazy("Users. Setting a password also lifts a lock-out.")
    ),
    destroy=extend_schema(description=gettext_lazy("Their roles and API tokens go with them.")),
)
class UserViewSet(viewsets.ModelViewSet[User]):
    queryset = User.objects.prefetch_related("memberships__project")
    serializer_class = UserSerializer
    pagination_class = ById
    filterset_fields = ["username"]

    def perform_destroy(self, instance: User) -> None:
        delete_user(instance)

    @get(gettext_lazy("Who you are, and your roles."), UserSerializer, detail=False)
    def me(self, _request: Request) -> Response:
        return Response(UserSerializer(self.get_queryset().get(pk=access.signed_in_user().pk)).data)

    @post(
        gettext_lazy("Change your password, which signs your other browsers out."),
        {204: None},
        request=PasswordSerializer,
        detail=False,
        url_path="me/password",
    )
    def password(self, request: Request) -> Response:
        context = {"request": request._request}
        user = valid(PasswordSerializer(request.user, data=request.data, context=context)).save()
        if request.session.session_key:
            update_session_auth_hash(request, user)
        return Response(status=status.HTTP_204_NO_CONTENT)


@describe_list(gettext_lazy("Your own API tokens. Deleting one revokes it."))
class TokenViewSet(
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.GenericViewSet[Token],
):
    queryset = Token.objects.all()
    serializer_class = TokenSerializer
    pagination_class = ById

    def get_queryset(self) -> QuerySet[Token]:
        return Token.objects.filter(user__username=access.current().username)

    def perform_create(self, serializer: BaseSerializer[Any]) -> None:
        # Or one that has leaked could outlive its expiry and its revocation.
        if self.request.auth:
            raise PermissionDenied(_("A token cannot make tokens: use your password."))
        serializer.save(user=self.request.user)

    def perform_destroy(self, instance: Token) -> None:
        audit.delete(instance)


@describe_list(
    gettext_lazy(
        "Who changed or ran what, newest first, in the projects of which you are an admin."
    )
)
class EventViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Event]):
    queryset = Event.objects.all()
    serializer_class = EventSerializer
    pagination_class = LatestFirst
    filterset_class = audit.EventFilter

    def get_queryset(self) -> QuerySet[Event]:
        return audit.events()
