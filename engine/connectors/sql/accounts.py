"""For a server that tells in one query who a connection is, and whether it may write at all."""

from typing import ClassVar, NamedTuple

from engine.catalog import cached
from engine.connectors.sql.rights import Rights
from engine.messages import gettext as _


class Account(NamedTuple):
    name: str
    schema: str
    is_read_only: bool


class AccountRights(Rights):
    account_query: ClassVar[str]

    @cached
    def account(self) -> Account:
        return Account(*self.execute(self.account_query)[0])

    def grantee(self) -> str:
        return self.quote(self.account().name)

    def default_schema(self) -> str:
        return self.account().schema

    def read_only_reason(self) -> str:
        message = _("{address} is read-only for this account.", address=self.address)
        return message if self.account().is_read_only else ""
