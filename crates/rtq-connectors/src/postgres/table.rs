//! What the catalogue says of the sink's table. The spec's name is only ever compared, as a value.

use rtq_api::Fault;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Row};

use super::values::Form;
use super::{Target, errors};

/// Each way to write a table's name, with and without its schema and quotes. Exact matches come first.
const FIND: &str = r#"
    SELECT c.oid, format('%I.%I', n.nspname, c.relname), bool_or(prefix || name = $1) AS is_exact,
        has_table_privilege(c.oid, 'DELETE'),
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 7 = 7 /* ROW, BEFORE, INSERT */)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
        unnest(ARRAY[c.relname::text, '"' || replace(c.relname::text, '"', '""') || '"']) AS name,
        unnest(ARRAY['', n.nspname::text || '.', '"' || replace(n.nspname::text, '"', '""') || '".']) AS prefix
    WHERE c.relkind IN ('r', 'p', 'v', 'f')
        AND lower((prefix || name) COLLATE "default") = lower($1)
        AND (prefix <> '' OR pg_table_is_visible(c.oid))
    GROUP BY 1, 2 ORDER BY is_exact DESC, 2 LIMIT 2"#;

const COLUMNS: &str = "
    SELECT a.attname::text, a.attnum, format_type(a.atttypid, a.atttypmod),
        nullif(a.attcollation, 0)::regcollation::text,
        a.attnotnull AND NOT a.atthasdef AND a.attidentity = '' AND t.typdefault IS NULL,
        ARRAY(SELECT p FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE']) AS p
            WHERE has_column_privilege(a.attrelid, a.attnum, p)),
        (SELECT min(s.oid::regclass::text) FROM pg_attrdef ad
            JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = ad.oid
            JOIN pg_class s ON d.refclassid = 'pg_class'::regclass AND s.oid = d.refobjid
            WHERE ad.adrelid = a.attrelid AND ad.adnum = a.attnum
                AND CASE WHEN s.relkind = 'S' THEN NOT has_sequence_privilege(s.oid, 'USAGE, UPDATE') END),
        a.attgenerated <> ''
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

/// Those that `ON CONFLICT` can use. Before version 15 there is no `indnullsnotdistinct`.
const UNIQUE_KEYS: &str = "
    SELECT ARRAY(SELECT unnest(indkey::int2[]) LIMIT indnkeyatts),
        coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::boolean, false)
    FROM pg_index i
    WHERE indrelid = $1 AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL
    ORDER BY indisprimary DESC, indexrelid";

const TYPE_NAMES: &str =
    "SELECT format_type(t, m) FROM unnest($1::oid[], $2::int[]) AS types(t, m)";

pub(super) struct Table {
    /// With its schema, and quoted by the server.
    pub name: String,
    pub columns: Vec<Column>,
    pub unique_keys: Vec<UniqueKey>,
    pub may_delete: bool,
    pub has_trigger_before_insert: bool,
}

#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub number: i16,
    /// Its type, as messages name it.
    pub declared: String,
    /// The type that a value's text is cast to, before it is assigned.
    pub cast: String,
    pub collation: Option<String>,
    pub form: Form,
    pub precision: Precision,
    pub needs_value: bool,
    pub is_generated: bool,
    pub privileges: Vec<String>,
    /// A sequence that its default draws from, and that the role may not use.
    pub forbidden_sequence: Option<String>,
}

pub(super) struct UniqueKey {
    /// By their numbers.
    pub columns: Vec<i16>,
    pub nulls_are_equal: bool,
}

impl Table {
    pub async fn find(target: &Target, client: &Client) -> Result<Self, Fault> {
        let fault = |error| errors::of_setup(target, &error);
        let (name, database) = (&target.spec.table, &target.spec.database);
        let found = client.query_typed(FIND, &[(name, Type::TEXT)]).await;
        let message = match &found.map_err(fault)?[..] {
            [] => format!(
                "The database `{database}` has no table `{name}`. Create it; rtq creates none. If it isn't on the \
                 role's search path, write SCHEMA.TABLE."
            ),
            [one, other] if one.get::<_, bool>(2) == other.get::<_, bool>(2) => format!(
                "`{name}` could mean {} or {}. Write it with its schema, and both parts in double quotes.",
                one.get::<_, &str>(1),
                other.get::<_, &str>(1)
            ),
            [table, ..] => {
                let changed = || errors::unavailable(target, "is changing the table");
                let described = Self::describe(client, table).await;
                return described.map_err(fault)?.ok_or_else(changed);
            }
        };
        Err(Fault::outage(rtq_codes::POSTGRES_TABLE_NOT_FOUND, message))
    }

    /// None if its columns changed meanwhile.
    async fn describe(client: &Client, table: &Row) -> Result<Option<Self>, Error> {
        let (oid, name): (u32, String) = (table.get(0), table.get(1));
        // It is never run, so it needs no privilege. Its columns have the types under any domains.
        let all = client.prepare(&format!("SELECT * FROM {name}")).await?;
        let (oids, modifiers): (Vec<_>, Vec<_>) = (all.columns().iter())
            .map(|column| {
                // A cast cuts text that is too long, where an assignment refuses it. Both round numbers
                // and times, and a key must be rounded before it is compared.
                let rounds = Form::of(column.type_()).rounds();
                let modifier = if rounds { column.type_modifier() } else { -1 };
                (column.type_().oid(), modifier)
            })
            .unzip();
        let casts = client.query(TYPE_NAMES, &[&oids, &modifiers]).await?;
        let rows = client.query_typed(COLUMNS, &[(&oid, Type::OID)]).await?;
        let names = rows.iter().map(|row| row.get::<_, &str>(0));
        if !names.eq(all.columns().iter().map(|column| column.name())) {
            return Ok(None);
        }
        let columns = (rows.iter().zip(all.columns()).zip(casts))
            .map(|((row, column), cast)| Column {
                name: row.get(0),
                number: row.get(1),
                declared: row.get(2),
                cast: cast.get(0),
                collation: row.get(3),
                form: Form::of(column.type_()),
                precision: Precision::of(column.type_(), column.type_modifier()),
                needs_value: row.get(4),
                is_generated: row.get(7),
                privileges: row.get(5),
                forbidden_sequence: row.get(6),
            })
            .collect();
        let keys = client
            .query_typed(UNIQUE_KEYS, &[(&oid, Type::OID)])
            .await?;
        let key = |row: &Row| UniqueKey {
            columns: row.get(0),
            nulls_are_equal: row.get(1),
        };
        Ok(Some(Self {
            name,
            columns,
            unique_keys: keys.iter().map(key).collect(),
            may_delete: table.get(3),
            has_trigger_before_insert: table.get(4),
        }))
    }
}

impl Column {
    pub fn allows(&self, privilege: &str) -> bool {
        self.privileges.iter().any(|it| it == privilege)
    }
}

/// What a column keeps of a number or a time.
#[derive(Clone, Copy)]
pub(super) enum Precision {
    All,
    /// So many digits after the point.
    Scale(i32),
    Real,
    Double,
}

impl Precision {
    pub fn of(column: &Type, modifier: i32) -> Self {
        match (column.name(), modifier) {
            ("float4", _) => Self::Real,
            ("float8", _) => Self::Double,
            ("timestamp" | "timestamptz", 0..6) => Self::Scale(modifier),
            // After a header of 4, the low 11 bits are the scale, which may be negative.
            ("numeric", 4..) => Self::Scale((modifier - 4) << 21 >> 21),
            _ => Self::All,
        }
    }
}
