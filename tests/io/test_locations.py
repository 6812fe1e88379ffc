import pytest

from mcmot import McmotError
from mcmot.io.locations import Location


@pytest.mark.parametrize(
    "uri",
    [
        "s3://AKIA:hunter2@bucket/store",
        "S3://AKIA:hunter2@bucket/store",
        "s3://AKIA:hun/ter2@bucket/store",
        "abfs://:hunter2@account.blob.core.windows.net/container",
        "abfs://container@account.dfs.core.windows.net/store?sv=1&sig=hunter2",
        "s3://bucket/store?secret_key=hunter2",
        "s3://key:12/hunter2@bucket/store",
        "s3://key:hun?ter2@bucket/store",
        "https://hunter2@host/store",
    ],
)
def test_credentials_in_a_uri_are_refused_without_being_repeated(uri):
    with pytest.raises(McmotError, match="must not hold credentials") as caught:
        Location.of(uri)
    assert "ter2" not in str(caught.value)


@pytest.mark.parametrize(
    "uri",
    [
        "s3://bucket/2026-03-01T08:00/gate@north.mp4",
        "s3://bucket/store?region=eu-west-1&endpoint_override=minio:9000",
        "abfs://container@account.dfs.core.windows.net/store?credential_kind=cli",
        "hdfs://namenode:8020/store/gate@north.mp4",
    ],
)
def test_other_uris_come_back_as_they_were_typed(uri):
    assert str(Location.of(uri)) == uri


def test_a_file_whose_writer_fails_stays_as_it_was(tmp_path):
    file = Location.of(tmp_path / "kept")
    file.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), file.writing() as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert {one.name: one.read_bytes() for one in tmp_path.iterdir()} == {"kept": b"old"}
