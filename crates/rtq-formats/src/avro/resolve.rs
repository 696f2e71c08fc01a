//! Works out, once for each writer's schema, the steps that read its values into the query's columns.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Fields};

use super::columns::are_members;
use super::leaf::Leaf;
use super::schema::{Field, Id, Node, Schema};
use super::{defaults, unusable};
use crate::FormatError;
use crate::json::names::listed;
use crate::types::{is_variant, map_parts, type_name};

/// Each branch of a union has steps of its own, so nested unions multiply them.
const MAX_STEPS: usize = 200_000;

/// Reads one value into one column.
pub(super) enum Step {
    Null,
    Leaf(Leaf),
    Enum(Vec<String>),
    Union(Vec<Step>),
    /// With the number of values that an item makes.
    Array(Box<Step>, usize),
    Map(Box<Step>, usize),
    Record(Box<Record>),
    /// The value goes into this field of a struct, whose others are null.
    Member(usize, Box<Step>),
    /// The column can't take the type. Records that have no such value are still read.
    Incompatible(String),
}

pub(super) struct Record {
    pub writer: Arc<Schema>,
    /// In the writer's order.
    pub fields: Vec<Part>,
    /// The columns that the writer lacks.
    pub absent: Vec<(usize, Option<DefaultValue>)>,
}

pub(super) struct Part {
    pub name: String,
    pub node: Id,
    /// None for a field that is skipped.
    pub target: Option<(usize, Step)>,
}

/// A field's default, encoded.
pub(super) struct DefaultValue {
    pub bytes: Vec<u8>,
    pub step: Step,
}

/// The steps from `writer` to a row of `columns`, which are those of `all` that the query reads.
/// `reader` is the schema that the columns were made from, if any was, and gives aliases and
/// defaults. If the source has but one column, a value that is no record goes into it.
pub(super) fn resolve(
    writer: &Arc<Schema>,
    columns: &Fields,
    all: &Fields,
    reader: Option<&Arc<Schema>>,
) -> Result<Step, FormatError> {
    let mut resolver = Resolver {
        writer,
        reader,
        steps_left: &mut { MAX_STEPS },
        depth: 0,
    };
    let (root, reader_root) = (writer.root, reader.map(|it| it.root));
    let records = records_of(writer);
    if all.len() == 1 && !are_members(columns) && records.is_empty() {
        let step = resolver.step(root, columns[0].data_type(), reader_root)?;
        return Ok(Step::Member(0, Box::new(step)));
    }
    let own = reader.and_then(|it| records_of(it).first().copied());
    let own = own_fields(all, own.unwrap_or_default());
    if let Some(first) = records.first()
        && !are_members(all)
        && (records.iter()).all(|fields| matches_no_column(fields, &sources(fields, all, &own)))
    {
        return Ok(Step::Incompatible(explain_no_match(first, all)));
    }
    resolver.step(root, &DataType::Struct(columns.clone()), reader_root)
}

/// The fields of each record that the schema's values may be.
fn records_of(schema: &Schema) -> Vec<&[Field]> {
    let fields = |id| match schema.node(id) {
        Node::Record(fields) => Some(&fields[..]),
        _ => None,
    };
    (schema.members(schema.root).into_iter().filter_map(fields)).collect()
}

/// For each column, the reader's field that it was made from.
fn own_fields<'a>(columns: &Fields, own: &'a [Field]) -> Vec<Option<&'a Field>> {
    let by_name: HashMap<_, _> = own.iter().map(|it| (it.name.as_str(), it)).collect();
    (columns.iter())
        .map(|column| by_name.get(column.name().as_str()).copied())
        .collect()
}

/// Whether there are fields and columns, and no field fills a column.
fn matches_no_column(fields: &[Field], sources: &[Option<usize>]) -> bool {
    !fields.is_empty() && !sources.is_empty() && sources.iter().all(Option::is_none)
}

fn explain_no_match(fields: &[Field], columns: &Fields) -> String {
    let names: Vec<_> = (fields.iter().take(10).map(|it| format!("`{}`", it.name))).collect();
    format!(
        "has none of the query's fields ({}), and has {} instead; declare a schema with at least one of those",
        listed(columns),
        names.join(", ")
    )
}

struct Resolver<'a> {
    writer: &'a Arc<Schema>,
    reader: Option<&'a Arc<Schema>>,
    steps_left: &'a mut usize,
    /// How many records are around the type at hand.
    depth: usize,
}

type Resolved = Result<Step, FormatError>;

impl Resolver<'_> {
    fn charge(&mut self, steps: usize) -> Result<(), FormatError> {
        *self.steps_left = (self.steps_left.checked_sub(steps)).ok_or_else(|| {
            unusable(format!(
                "reading it takes more than the limit of {MAX_STEPS} steps"
            ))
        })?;
        Ok(())
    }

    fn step(&mut self, id: Id, column: &DataType, reader: Option<Id>) -> Resolved {
        let Node::Union(branches) = self.writer.node(id) else {
            return self.branch(id, None, column, reader);
        };
        let (mut steps, mut position) = (Vec::new(), 0);
        for &branch in branches {
            steps.push(self.branch(branch, Some(position), column, reader)?);
            position += usize::from(!matches!(self.writer.node(branch), Node::Null));
        }
        Ok(Step::Union(steps))
    }

    /// For a type that is no union. `position` counts the members before it, if it is in one.
    fn branch(
        &mut self,
        id: Id,
        position: Option<usize>,
        column: &DataType,
        reader: Option<Id>,
    ) -> Resolved {
        self.charge(1)?;
        let writer = self.writer;
        let options = (self.reader.zip(reader)).map_or(Vec::new(), |(it, id)| it.members(id));
        let own = match options[..] {
            [only] => self.reader.map(|reader| reader.node(only)),
            _ => None,
        };
        Ok(match (writer.node(id), column) {
            (Node::Null, _) => Step::Null,
            (node, DataType::Struct(members)) if are_members(members) && !has_members(node) => {
                self.member(id, position, members, &options)?
            }
            (&Node::Scalar(scalar), _) => {
                let own = own.and_then(|node| match node {
                    Node::Scalar(scalar) => Some(*scalar),
                    _ => None,
                });
                Leaf::of(scalar, column, own)
                    .map_or_else(|| self.incompatible(id, column), Step::Leaf)
            }
            (Node::Enum(symbols), DataType::Utf8) => {
                self.charge(symbols.len())?;
                Step::Enum(symbols.clone())
            }
            (Node::Array(items), DataType::List(element)) => {
                let (element, own) = (element.data_type(), own.and_then(contents));
                Step::Array(Box::new(self.step(*items, element, own)?), width(element))
            }
            (Node::Map(values), _) if let Some((DataType::Utf8, value)) = map_parts(column) => {
                let step = self.step(*values, value, own.and_then(contents))?;
                Step::Map(Box::new(step), width(value))
            }
            (Node::Record(fields), DataType::Struct(columns)) if !is_variant(column) => {
                let own = match own {
                    Some(Node::Record(own)) => &own[..],
                    _ => &[],
                };
                self.record(fields, columns, own)?
            }
            _ => self.incompatible(id, column),
        })
    }

    fn incompatible(&self, id: Id, column: &DataType) -> Step {
        let wanted = match column {
            DataType::Struct(_) if !is_variant(column) => "a struct".to_owned(),
            DataType::List(_) => "an array".to_owned(),
            DataType::Map(..) => "a map".to_owned(),
            other => type_name(other),
        };
        let found = self.writer.describe(id);
        Step::Incompatible(format!(
            "is an Avro {found}, which can't be read as {wanted}"
        ))
    }

    /// Chooses the member that has the writer's type in the reader's union, or with no reader the
    /// one in the same position; failing that, the first that can take the type.
    fn member(
        &mut self,
        id: Id,
        position: Option<usize>,
        members: &Fields,
        options: &[Id],
    ) -> Resolved {
        let writer = self.writer;
        let is_same = |&option: &Id| {
            self.reader.is_some_and(|reader| {
                (reader.name(option), reader.describe(option))
                    == (writer.name(id), writer.describe(id))
            })
        };
        let preferred = match options {
            [] => position.filter(|&position| position < members.len()),
            _ => (options.iter().take(members.len())).position(is_same),
        };
        // Any record fits any struct, with nulls, so only its name or its position can choose.
        let is_record = matches!(writer.node(id), Node::Record(_));
        let others = (0..members.len()).filter(|_| !is_record);
        for index in preferred.into_iter().chain(others) {
            let option = options.get(index).copied();
            match self.branch(id, None, members[index].data_type(), option)? {
                Step::Incompatible(_) => {}
                step => return Ok(Step::Member(index, Box::new(step))),
            }
        }
        let found = writer.name(id).unwrap_or(writer.describe(id));
        Ok(Step::Incompatible(format!(
            "is an Avro {found}, which is no member of the column's union"
        )))
    }

    fn record(&mut self, fields: &[Field], columns: &Fields, own: &[Field]) -> Resolved {
        self.charge(fields.len() + columns.len() + own.len())?;
        let own = own_fields(columns, own);
        let sources = sources(fields, columns, &own);
        // Of the outermost columns, these are only the ones that the query reads.
        if self.depth > 0 && self.reader.is_none() && matches_no_column(fields, &sources) {
            return Ok(Step::Incompatible(explain_no_match(fields, columns)));
        }
        self.depth += 1;
        let mut parts: Vec<_> = (fields.iter())
            .map(|field| Part {
                name: field.name.clone(),
                node: field.node,
                target: None,
            })
            .collect();
        let mut absent = Vec::new();
        for (index, source) in sources.into_iter().enumerate() {
            let (column, own) = (columns[index].data_type(), own[index]);
            match source {
                Some(source) => {
                    let step = self.step(fields[source].node, column, own.map(|it| it.node))?;
                    parts[source].target = Some((index, step));
                }
                None => absent.push((index, self.default_value(own, column)?)),
            }
        }
        self.depth -= 1;
        Ok(Step::Record(Box::new(Record {
            writer: self.writer.clone(),
            fields: parts,
            absent,
        })))
    }

    fn default_value(
        &mut self,
        field: Option<&Field>,
        column: &DataType,
    ) -> Result<Option<DefaultValue>, FormatError> {
        let Some((reader, field)) = self.reader.zip(field) else {
            return Ok(None);
        };
        let Some(bytes) = defaults::encode(reader, field) else {
            return Ok(None);
        };
        let mut resolver = Resolver {
            writer: reader,
            reader: Some(reader),
            steps_left: &mut *self.steps_left,
            depth: self.depth,
        };
        let step = resolver.step(field.node, column, Some(field.node))?;
        Ok(Some(DefaultValue { bytes, step }))
    }
}

/// For each column, the writer's field that fills it. A field is found by its name, then by an
/// alias on either side, and then by its name in another letter case.
fn sources(fields: &[Field], columns: &Fields, own: &[Option<&Field>]) -> Vec<Option<usize>> {
    let numbered = || fields.iter().enumerate();
    let names: HashMap<_, _> = numbered().map(|(at, it)| (it.name.as_str(), at)).collect();
    let aliases: HashMap<_, _> = numbered()
        .flat_map(|(at, it)| it.aliases.iter().map(move |alias| (alias.as_str(), at)))
        .collect();
    let mut folded = HashMap::new();
    for (at, field) in numbered() {
        (folded.entry(field.name.to_lowercase()))
            .and_modify(|ambiguous| *ambiguous = None)
            .or_insert(Some(at));
    }
    let name = |column: usize| columns[column].name().as_str();
    let rules: [&dyn Fn(usize) -> Option<usize>; 4] = [
        &|column| names.get(name(column)).copied(),
        &|column| (own[column]?.aliases.iter()).find_map(|it| names.get(it.as_str()).copied()),
        &|column| aliases.get(name(column)).copied(),
        // The reader's own names are exact, so another spelling is another field.
        &|column| (*folded.get(&name(column).to_lowercase())?).filter(|_| own[column].is_none()),
    ];
    let (mut sources, mut taken) = (vec![None; columns.len()], vec![false; fields.len()]);
    for rule in rules {
        for (column, source) in sources.iter_mut().enumerate() {
            if source.is_none()
                && let Some(field) = rule(column).filter(|&field| !taken[field])
            {
                (*source, taken[field]) = (Some(field), true);
            }
        }
    }
    sources
}

/// Whether it is a record that was itself written from a union's struct.
fn has_members(node: &Node) -> bool {
    matches!(node, Node::Record(fields) if fields.first().is_some_and(|it| it.name == "member0"))
}

fn contents(node: &Node) -> Option<Id> {
    match node {
        Node::Array(inner) | Node::Map(inner) => Some(*inner),
        _ => None,
    }
}

/// How many values a null of this type makes.
fn width(data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(fields) => {
            1 + fields.iter().map(|it| width(it.data_type())).sum::<usize>()
        }
        _ => 1,
    }
}
