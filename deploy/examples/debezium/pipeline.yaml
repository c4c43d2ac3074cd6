# Debezium's change events become the table's current rows. A delete becomes a tombstone.
name: customers-table
kafka:
  brokers: ${BROKERS:-localhost:9092}
input:
  topics: shop.public.customers
  # Debezium follows each delete event with a tombstone. The event is enough.
  tombstones: discard
stages:
  # Connect's JSON converter wraps the event if schemas.enable is true.
  - set: {name: unwrap, when: exists(/payload), field: /, from: /payload}
  - filter: {keep: "/op in {'c', 'r', 'u', 'd'}"}
  - order:
      fields:
        - {name: row, from: "coalesce(/after, /before)"}
        - {name: _op, from: /op}
        - {name: _changed_at, from: /source/ts_ms}
      extra: discard
  # A json column arrives as text.
  - parse_json: {field: /row/address}
  - cast: {fields: {_changed_at: datetime}, epoch_unit: ms}
  - flatten: {source: /row, target: /, remove_processed_fields: true, separator: _}
output:
  topic: customers
  key: /id
  tombstone_when: /_op == "d"

tests:
  - name: an update gives the new row
    input:
      op: u
      before: {id: 1, address: null}
      after: {id: 1, address: '{"city": "Oslo"}'}
      source: {ts_ms: 0}
    output: {_op: u, _changed_at: "1970-01-01T00:00:00.000Z", id: 1, address_city: Oslo}
  - name: a delete is a tombstone under the row's key
    input: {op: d, before: {id: 1}, after: null, source: {ts_ms: 0}}
    output: [null]
    keys: [1]
  - name: a truncate is dropped
    input: {payload: {op: t, source: {ts_ms: 0}}}
  - name: a damaged json column is a dead letter
    input: {op: c, after: {id: 2, address: "{"}, source: {ts_ms: 0}}
    errors: {code: invalid_json, stage: parse_json}
