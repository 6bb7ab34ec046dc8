use ticklease_core::ErrorKind;

use super::*;
use crate::{fixtures::entry, record::Record};

#[test]
fn a_record_is_written_back_byte_for_byte_with_the_fields_of_later_releases() {
    let stored = concat!(
        r#"{"format":1,"schedule":{"every":"1h","offset":"1m","dialect":"x"},"#,
        r#""since":"2030-01-01T09:00:00Z","last":{"tick":"2030-01-01T10:01:00Z","attempt":2,"#,
        r#""trigger":"loop","lease":"1","owner":"a","started":"2030-01-01T10:01:00.5Z","#,
        r#""ended":"2030-01-01T10:02:00Z","outcome":"failure","error":"no","permit":[1]},"#,
        r#""paused":{"by":"b","at":"2030-01-01T11:00:00Z","ticket":"y"},"#,
        r#""checkpoint":"aGk=","limit":{"at":null}}"#,
    );
    let record = Record::of(&entry(stored)).unwrap();
    assert_eq!(record.checkpoint().unwrap(), b"hi");
    assert_eq!(encode(&record).unwrap(), stored);
}

#[test]
fn a_value_that_cannot_be_read_is_refused_with_its_key_and_the_cause() {
    let cases = [
        ("", "is damaged"),
        ("[1]", "is damaged"),
        ("{}", "names no format"),
        (r#"{"format":"1"}"#, "names no format"),
        (r#"{"format":1,"last":7}"#, "is damaged"),
        (r#"{"format":1,"checkpoint":"!"}"#, "the checkpoint of"),
        (r#"{"format":2,"last":7}"#, "is in format 2"),
    ];
    for (stored, cause) in cases {
        let error = Record::of(&entry(stored)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::IncompatibleStore);
        assert!(error.message().contains(cause) && error.message().contains("\"job\""), "{error}");
    }
}
