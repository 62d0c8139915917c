-- What each shelf holds. It follows every change of store.stock.
CREATE OR REFRESH MATERIALIZED VIEW shelves
AS SELECT shelf, sum(jars) AS jars FROM store.stock GROUP BY shelf;
