datasources:
  dw:
    kind: sqlite
    path: dw.db
  out:
    kind: folder
    path: /srv/syncdeck/files/out
  shop:
    kind: sqlite
    path: /srv/syncdeck/files/shop.db
jobs:
  cursors:
    engine: builtin
    source: shop
    target: dw
    tables:
    - source: orders
      target: appended
      mode: append
      cursor: id
    - source: orders
      target: upserted
      mode: upsert
      cursor: updated_at
  files:
    engine: builtin
    source: shop
    target: out
    tables:
    - source: orders
      target: orders.csv
      mode: append
      cursor: id
  windows:
    engine: builtin
    source: shop
    target: dw
    id_query: select max(id) from orders
    tables:
    - source: orders
      target: windowed
      where: id > ${start_id} and id <= ${end_id}
      mode: append
