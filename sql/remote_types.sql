-- Types in both directions, and Flink's type text.
\pset format unaligned
\pset null -
CREATE TYPE mood AS ENUM ('glad');
CREATE DOMAIN code AS varchar(3);

-- What each provider is given.
SELECT type, gravflink.remote_type('hive', type) AS hive,
       gravflink.remote_type('lakehouse-iceberg', type) AS iceberg,
       gravflink.remote_type('lakehouse-paimon', type) AS paimon,
       gravflink.remote_type('jdbc-mysql', type) AS mysql,
       gravflink.remote_type('jdbc-postgresql', type) AS postgresql,
       gravflink.remote_type('flink', type) AS flink
FROM unnest('{boolean,smallint,int,bigint,real,float8,numeric,"numeric(38,10)",numeric(39),
    "numeric(3,-2)","numeric(2,5)",text,varchar(9),varchar(70000),char(4),char(300),bytea,date,
    time,time(3),timetz,timestamp,timestamp(0),timestamptz(3),interval,uuid,jsonb,point,mood,code,
    smallint[]}'::text[]) type;
SELECT gravflink.remote_type('kafka', 'int');

-- What Gravitino's types become.
SELECT type, gravflink.local_type(type)
FROM jsonb_array_elements('["boolean", "byte", "short unsigned", "long unsigned", "decimal(10,2)",
    "char(4)", "varchar(2147483647)", "fixed(8)", "time(0)", "timestamp(9)", "timestamp_tz", "uuid",
    "interval_day", "int", {"type": "list", "elementType": "date"},
    {"type": "list", "elementType": {"type": "list", "elementType": "date"}},
    {"type": "struct", "fields": []}, {"type": "external", "catalogString": "YEAR"}]') type;

-- Flink's text.
CREATE FUNCTION parsed(type text) RETURNS jsonb LANGUAGE sql RETURN
    gravflink.generic_table(jsonb_build_object(
        'is_generic', 'true', 'flink.schema.0.name', 'c', 'flink.schema.0.data-type', type))
    #> '{columns,0}';
SELECT text, parsed(text)->'nullable' AS nullable, parsed(text)->'type' AS type
FROM string_to_table($$INT NOT NULL
 integer  null
DOUBLE PRECISION
DECIMAL
dec( 10 , 2 )
CHAR
VARCHAR(2147483647)
VARBINARY(9) NOT NULL
BINARY(4)
TIME WITHOUT TIME ZONE
TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL
TIMESTAMP_LTZ
INTERVAL YEAR(2) TO MONTH
INTERVAL DAY(2) TO SECOND(3)
ARRAY<ARRAY<INT NOT NULL>>
INT NOT NULL ARRAY
MULTISET<STRING>
MAP<STRING NOT NULL, DATE> NOT NULL
ROW<`a``, b` INT NOT NULL 'it''s', c ROW(d BOOLEAN)>
ROW<>
RAW('java.lang.Object', 'AAAA')
INTERVAL YEAR TO SECOND
INTO
INT INT
VARCHAR(99999999999)
DECIMAL(1,
ARRAY<INT
MAP<INT>
ROW<`a INT>
ROW<a INT,>$$, E'\n') text;
SELECT depth, parsed(repeat('ARRAY<', depth) || 'INT' || repeat('>', depth)) #>> '{type,type}'
FROM unnest('{99,100,100000}'::int[]) depth;

-- A generic table gives back the type that it was given, or one that holds it.
SELECT type, gravflink.local_type(parsed(gravflink.remote_type('flink', type))->'type')
FROM unnest('{smallint,"numeric(10,2)",text,varchar(9),char(4),bytea,time(3),timestamp,
    timestamptz(0),uuid,date[]}'::text[]) type;

DROP FUNCTION parsed;
DROP TYPE mood, code;
