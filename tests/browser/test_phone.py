"""At 390 px, in Chinese and with long names, nothing is hidden or squeezed."""

from alerts.models import Delivery
from alerts.serializers import ChannelSerializer
from teams import access, audit
from teams.models import Project, Token, Verb
from tests.support.dashboard import saved
from tests.support.people import member

_LONG = "warehouse_orders_incremental_daily_snapshot_for_the_finance_department"
_CHINESE = "华东区财务部门每日订单明细增量同步到数据仓库的任务"
_FAULTS = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const isOutside = (each) => each.getBoundingClientRect().right > innerWidth;
    const isStacked = (cell) => {
        const range = new Range();
        range.selectNodeContents(cell);
        const {width, height} = range.getBoundingClientRect();
        return cell.innerText.trim().length > 1 && width < 45 && height > width;
    };
    const faults = [
        ...all(".rail-link, .table, .graph [aria-current], .btn, h1, label").filter(isOutside),
        ...all("td").filter(isStacked),
    ];
    return faults.map((each) => `${location.pathname} ${each.outerHTML.slice(0, 70)}`);
}"""


def test_the_menu_the_tables_and_the_graph_fit(
    page, admin_user, make_datasource, make_job, run_job, shop
):
    project = Project.objects.create(name=_LONG, description=_CHINESE)
    person = member("editor", project, _LONG)
    source = make_datasource(shop, _LONG)
    job = make_job(source, name=_LONG, description=_CHINESE, schedule="@daily")
    child = make_job(name=_CHINESE, after=[job.name])
    last = make_job(name=f"{_CHINESE}2", after=[child.name])
    run = run_job(job)
    with access.acting_as(person):
        audit.record(Verb.RESET, job)
    Token.objects.create(user=admin_user, name=_LONG)
    hook = {"name": _LONG, "kind": "webhook", "settings": {"url": "http://127.0.0.1:1/"}}
    Delivery.objects.create(channel=saved(ChannelSerializer(data=hook)), title=_LONG)
    page.context.add_cookies([{"name": "syncdeck_language", "value": "zh-hans", "url": page.url}])
    page.set_viewport_size({"width": 390, "height": 800})
    lists = ("jobs", "runs", "datasources", "alerts", "projects", "users", "audit", "account")
    details = (each.get_absolute_url() for each in (job, last, run, project))
    faults = []
    for address in ("/", *(f"/{name}/" for name in lists), *details):
        page.goto(address)
        faults += page.evaluate(_FAULTS)
    assert faults == []
