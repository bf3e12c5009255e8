"""The oss plugins, on an S3 server."""

import pytest

from engine.connectors.s3 import store, upload
from engine.errors import SyncError
from engine.plans import Mode, WritePlan
from engine.schema import TableName
from tests.support.files import plugin, read, write
from tests.support.systems import connector


def writer(s3, **parameter):
    defaults = {"object": f"{s3.path}/out", "writeMode": "truncate"}
    return plugin("osswriter", **s3.credentials, **defaults | parameter)


def unfinished(s3):
    return s3.client.list_multipart_uploads(Bucket=s3.bucket, Prefix=s3.path).get("Uploads", [])


def test_a_raw_job_reads_objects_by_pattern(s3):
    for name in ("a/1.csv", "a/deep/2.csv", "b.csv"):
        s3.put(name, name.encode())

    def found(pattern, **more):
        column = [{"index": 0, "type": "string"}]
        return read(
            plugin(
                "ossreader",
                **s3.credentials,
                object=[f"{s3.path}/{pattern}"],
                column=column,
                **more,
            )
        ).clean

    assert found("a/*") == [("a/1.csv",), ("a/deep/2.csv",)]
    assert found("c*", successOnNoObject=True) == []
    with pytest.raises(SyncError, match="No file matches"):
        found("c*")


def test_truncate_also_replaces_what_datax_wrote(s3):
    s3.put(f"out__{'a' * 32}.csv", b"old\n")
    write(writer(s3, suffix=".csv"), [("new",)])
    assert list(s3.contents().values()) == [b"new\n"]


def test_a_single_object_has_the_very_name(s3):
    for value in ("old", "new"):
        write(writer(s3, writeSingleObject=True), [(value,)])
    assert s3.contents() == {"out": b"new\n"}
    with pytest.raises(SyncError, match="would be replaced"):
        write(writer(s3, writeSingleObject=True, writeMode="append"), [("more",)])


def test_the_parts_of_a_failed_upload_are_removed(s3):
    def fail():
        assert (len(unfinished(s3)), s3.contents()) == (1, {})
        raise SyncError("The source broke.")

    with pytest.raises(SyncError, match="broke"):
        write(writer(s3, blockSizeInMB=8), [("x" * 1000,)] * 9000, before_commit=fail)
    assert not unfinished(s3)


def test_an_upload_of_several_parts_arrives_in_order_and_in_equal_parts(s3):
    options = store.Options(s3.credentials | {"blockSizeInMB": 9}, "")
    file = store.BucketStore(options).new_file("", f"/{s3.path}/big")
    pieces = [bytes([n]) * (n << 20) for n in range(8)]
    file.stream.writelines(pieces)
    file.seal()
    [begun] = unfinished(s3)
    parts = s3.client.list_parts(Bucket=s3.bucket, Key=begun["Key"], UploadId=begun["UploadId"])
    assert [part["Size"] / (1 << 20) for part in parts["Parts"]] == [9, 9, 9, 1]
    file.publish()
    assert s3.contents() == {"big": b"".join(pieces)}


def test_a_file_that_outgrows_its_parts_names_the_setting(s3, monkeypatch):
    monkeypatch.setattr(upload, "_MOST_PARTS", 1)
    with connector(s3, part_size="5") as bucket:
        plan = WritePlan(TableName("big"), ("v",), Mode.APPEND)
        block = bucket.writer_json(plan, portable=False)
    with pytest.raises(SyncError, match=r"5 MiB each.*Part size"):
        write(block, [("x" * 1000,)] * 6000)
    assert (unfinished(s3), s3.contents()) == ([], {})


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("access_key", "nobody"),
        ("secret_key", "wrong"),
        ("bucket", "lacking"),
        ("part_size", "4"),
        ("endpoint", "http://h/bucket"),
    ],
)
def test_a_wrong_setting_is_blamed(s3, setting, value):
    with connector(s3, **{setting: value}) as bucket, pytest.raises(SyncError) as caught:
        bucket.test()
    assert (caught.value.setting, caught.value.transient) == (setting, False)


def test_blank_keys_never_fall_back_on_the_machines_own(s3, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.credentials["accessId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.credentials["accessKey"])
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for blank in ("", " "):
        with pytest.raises(SyncError, match="accessId is required"):
            write(
                writer(s3)
                | {"parameter": writer(s3)["parameter"] | {"accessId": blank, "accessKey": blank}},
                [("a",)],
            )
    assert s3.contents() == {}
