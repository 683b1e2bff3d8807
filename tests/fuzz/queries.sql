SELECT s, count(*), count(DISTINCT i), sum(m * (1 - m)), avg(f), min(d), max(ts) FROM t
WHERE i BETWEEN 1 AND 5 AND s NOT IN ('a', 'b') GROUP BY 1 HAVING sum(n) > 0 ORDER BY 2 DESC NULLS FIRST LIMIT 3 OFFSET 1;
WITH x(a, b) AS (SELECT i, s FROM t UNION ALL SELECT n, NULL FROM u) SELECT DISTINCT x.*, u.p.y FROM x LEFT JOIN u ON a = u.i AND u.b;
SELECT * FROM t JOIN u USING (i), (SELECT 1 AS one) v CROSS JOIN t w WHERE one = t.n AND t.f <> 'NaN' /* c */ -- d
UNION (SELECT * FROM t, u, t AS z WHERE t.s = u.s AND z.d = u.d);
SELECT CASE WHEN b THEN -i % 2 WHEN l IS NULL THEN n / 0 ELSE abs(m) END, CASE s WHEN 'a' THEN 1e3 END, coalesce(NULL, f, 1.5), nullif(i, 1),
  greatest(i, n), least(s, 'é'), if(b IS NOT TRUE, X'00', NULL), i IS DISTINCT FROM n FROM t;
SELECT CAST(s AS DECIMAL(5, 2)), m::int, f::bigint, CAST(d AS STRING), ts::varchar, f::text, s::date, s::boolean, n::float, round(m, -1),
  round(f, 2), floor(m), ceil(f), sqrt(f), ln(i), power(i, n), sign(m) FROM t;
SELECT s || 'x', concat(s, i), upper(s), substring(s FROM i FOR n), left(s, i), right(s, n), trim(s, 'aé'), lpad(s, i, 'xy'), replace(s, 'a', s),
  split_part(s, ',', i), instr(s, 'a'), length(s), s LIKE '%a_\%', s ILIKE s ESCAPE '!' FROM t;
SELECT d + INTERVAL 1 MONTH, ts - INTERVAL '3 hours', d - DATE '2024-12-31', d + i, date_trunc('week', ts), extract(year FROM d), hour(ts),
  date_diff('month', d, ts), last_day(d), make_date(i, n, i), add_months(d, n), week(d), TIMESTAMP '2024-12-31 23:59:59' FROM t GROUP BY ALL;
SELECT i IN (SELECT n FROM u), x FROM t, (VALUES (1, 'a'), (2.5, NULL)) v(x, y) WHERE s NOT IN (SELECT s FROM u WHERE b);
UPDATE t AS a SET i = a.n + 1, p.y = i, s = NULL WHERE d IN (SELECT d FROM u);
DELETE FROM t WHERE f > 1;
INSERT INTO t (i, s) VALUES (1, 'a'), (NULL, 2);
INSERT INTO t BY NAME SELECT i, max(m) AS m FROM u GROUP BY i;
MERGE INTO t USING (SELECT * FROM u) s ON t.i = s.i AND t.b WHEN MATCHED AND s.n IN (SELECT n FROM t) THEN DELETE
  WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED AND s.b THEN INSERT (i, m) VALUES (s.n, s.f) WHEN NOT MATCHED THEN INSERT *
  WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = t.n + 1;
