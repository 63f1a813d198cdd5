//! Divides each variable into places: its numbers, its fields, and what its pointers point to.

use crate::approx::abi::{FARTHEST, Field, Kind, Object, PlaceKey, Sign};
use crate::approx::recording::table::{DRIVER, Declaration, Nature, OWN_PREFIX, Place};
use crate::llvm::{DebugType, Location, Tag, Variable};
use crate::paths::normalise;
use crate::toolchain::is_system;
use std::collections::HashMap;
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_64;

/// How many pointers are followed from a variable, and for how many of its fields.
const MOST_HOPS: u32 = 3;
const MOST_FIELDS: usize = 4096;
/// The runtime keeps an entry for each byte of an element.
const LARGEST_ELEMENT: u64 = 1 << 24;

/// These tables tell the runtime which place each byte of a module's variables belongs to.
#[derive(Default)]
pub struct Layouts {
    pub places: Vec<Place>,
    pub objects: Vec<Object>,
    pub fields: Vec<Field>,
    by_key: HashMap<PlaceKey, u32>,
    /// The records that are being laid out, with their objects. A list's `next` points to one of them.
    open: Vec<(DebugType, u32)>,
    last_field: usize,
}

/// The part of a variable that is being laid out.
#[derive(Clone)]
struct Part {
    place: Place,
    hops: u32,
    /// The insides of a library's type, such as `std::vector`, get no names of their own.
    is_opaque: bool,
    /// Whether a struct that it points to may be a new block, which needs a name.
    may_own: bool,
}

/// A path that is not UTF-8 would not go into the table.
pub fn tidy(file: &std::path::Path) -> PathBuf {
    normalise(file).to_string_lossy().into_owned().into()
}

/// Describes a function, a block or a result that begins at `location`.
pub fn place_at(nature: Nature, name: String, location: &Location) -> Place {
    Place { nature, name, file: tidy(&location.file), line: location.line, ..Place::default() }
}

fn element(ty: DebugType) -> Option<DebugType> {
    let ty = ty.bare()?;
    if ty.tag() == Tag::Array { element(ty.inner()?) } else { Some(ty) }
}

/// A complex number is two of its kind.
fn number(ty: DebugType) -> Option<(Kind, Sign)> {
    let name = ty.name();
    let has = |part| ty.tag() == Tag::Base && name.contains(part);
    let kind = match ty.size() >> u32::from(has("complex")) {
        4 if has("float") || has("complex") => Kind::F32,
        8 if has("double") || has("complex") => Kind::F64,
        16 if has("double") || has("complex") => Kind::F80,
        _ if has("loat") || has("f16") || has("fp16") => return None,
        size => {
            *[Kind::I8, Kind::I16, Kind::I32, Kind::I64].iter().find(|kind| kind.size() as u64 == size)?
        }
    };
    let sign = if has("unsigned") { Sign::Unsigned } else { Sign::Signed };
    Some((kind, if has("ool") { Sign::Boolean } else { sign }))
}

impl Layouts {
    /// Gives the place's index in this unit. Places that agree in their name and their line are one.
    pub fn add_place(&mut self, mut place: Place) -> u32 {
        // A template's instances, and a function's OpenMP regions, are one in the source.
        let function = if place.nature == Nature::Function { &mut place.name } else { &mut place.function };
        function.truncate(
            function.find(['<', '.']).filter(|_| !function.starts_with("operator")).unwrap_or(usize::MAX),
        );
        let Place { nature, name, function, file, line, kind, .. } = &place;
        // Each build has a folder of its own, and a function's results are one wherever it is called.
        let origin = (*nature != Nature::Result).then_some((file.file_name(), line));
        let key =
            PlaceKey(xxh3_64(format!("{} {kind} {name} {function} {origin:?}", *nature as u8).as_bytes()));
        *self.by_key.entry(key).or_insert_with(|| {
            self.places.push(Place { key, ..place });
            self.places.len() as u32 - 1
        })
    }

    /// Adds an object that is one number, and gives its number.
    pub fn of_number(&mut self, place: Place, kind: Kind) -> u32 {
        let (place, size) = (self.add_place(Place { kind: kind as u8, ..place }), kind.size() as u32);
        let object = self.store(size, vec![Field { size, place, kind: kind as u16, ..Field::default() }]);
        self.objects.push(object);
        self.objects.len() as u32
    }

    /// Keeps an object's fields, and describes the object.
    fn store(&mut self, stride: u32, fields: Vec<Field>) -> Object {
        let first_field = self.fields.len() as u32;
        self.fields.extend(&fields);
        Object { stride, first_field, fields: fields.len() as u32, first_entry: 0 }
    }

    /// Adds a variable's object and gives its number, or `None` if the user did not declare the variable.
    pub fn of_variable(&mut self, variable: &Variable, may_own: bool) -> Option<u32> {
        let Variable { name, function, line, ty, .. } = variable;
        let is_made_up = name.starts_with("__")
            || name == "this"
            || name.starts_with('.')
            || name == "vla" && function.contains('.');
        if is_system(&variable.file) || is_made_up {
            return None;
        }
        let (file, is_array) = (tidy(&variable.file), ty.bare()?.tag() == Tag::Array);
        // A driver's array stands for what the function's parameter points to.
        let driven = function.strip_prefix(DRIVER).zip(name.strip_prefix(OWN_PREFIX)).filter(|_| is_array);
        let nature = match () {
            () if name.starts_with(OWN_PREFIX) && driven.is_none() => Nature::Hidden,
            () if ty.tag() == Tag::Constant && ty.bare()?.tag() == Tag::Base => Nature::Constant,
            () => Nature::Number,
        };
        let declaration = Declaration { file: file.clone(), line: *line, name: name.clone() };
        let (function, name) = driven.map_or((function.clone(), name.clone()), |(callee, array)| {
            (callee.into(), format!("{array}[]"))
        });
        let place =
            Place { nature, name, function, file, line: *line, declaration, is_array, ..Place::default() };
        self.last_field = self.fields.len() + MOST_FIELDS;
        self.object(*ty, &Part { place, hops: 0, is_opaque: false, may_own })
    }

    /// If the variable is a constructor's `this`, adds the object that it makes. Nothing else may tell that
    /// object's type, as when only a pointer to its base is kept.
    pub fn of_constructed(&mut self, variable: &Variable) -> Option<u32> {
        let class = Some(variable).filter(|it| it.name == "this")?.ty.bare()?.inner()?.bare()?;
        let (function, file, line) = (class.name(), tidy(&class.file()), class.line());
        let stem = |name: &str| name.split('<').next().map(str::to_owned);
        if stem(&function) != stem(&variable.function) || is_system(&file) {
            return None;
        }
        let (nature, name) = (Nature::Number, "this[]".into());
        let place = Place { nature, name, function, file, line, is_array: true, ..Place::default() };
        self.last_field = self.fields.len() + MOST_FIELDS;
        self.object(class, &Part { place, hops: 1, is_opaque: false, may_own: true })
    }

    fn object(&mut self, ty: DebugType, part: &Part) -> Option<u32> {
        let ty = element(ty)?;
        let stride = if matches!(ty.tag(), Tag::Pointer | Tag::Reference) { 8 } else { ty.size() };
        if !(1..=LARGEST_ELEMENT).contains(&stride) {
            return None;
        }
        self.objects.push(Object::default());
        let (object, mut fields) = (self.objects.len(), Vec::new());
        self.open.push((ty, object as u32));
        self.spread(ty, 0, part, &mut fields);
        self.open.pop();
        fields.retain(|field| u64::from(field.offset) + u64::from(field.size) <= stride);
        self.objects[object - 1] = self.store(stride as u32, fields);
        Some(object as u32)
    }

    fn spread(&mut self, ty: DebugType, offset: u64, part: &Part, fields: &mut Vec<Field>) -> Option<()> {
        let (ty, at) = (ty.bare()?, Field { offset: offset.try_into().ok()?, ..Field::default() });
        let size = ty.size().try_into().ok()?;
        match ty.tag() {
            Tag::Array => fields.push(Field { size, inner: self.object(ty, &part.of_array())?, ..at }),
            Tag::Base | Tag::Enumeration => {
                let (kind, sign) = number(ty)?;
                let place =
                    self.add_place(Place { kind: kind as u8, sign: sign as u8, ..part.place.clone() });
                fields.push(Field { size, place, kind: kind as u16, sign: sign as u16, ..at });
            }
            Tag::Pointer | Tag::Reference => {
                let is_shown =
                    ty.tag() == Tag::Pointer && !part.is_opaque && part.place.nature != Nature::Hidden;
                let nature = if is_shown { Nature::Pointer } else { Nature::Hidden };
                let place = self.add_place(Place { nature, kind: Kind::Pointer as u8, ..part.place.clone() });
                let pointee = self.pointee(ty, part).unwrap_or(0);
                let target = ty.inner().and_then(element);
                let reach = target.map_or(0, |target| target.size().clamp(1, FARTHEST.into()) as u32);
                fields.push(Field { size: 8, place, pointee, reach, kind: Kind::Pointer as u16, ..at });
            }
            Tag::Record | Tag::Union => {
                let is_opaque = part.is_opaque || is_system(&ty.file()) || ty.name().starts_with("__");
                let part = Part { is_opaque, ..part.clone() };
                let most = if ty.tag() == Tag::Union { 1 } else { usize::MAX };
                for member in ty.members().into_iter().take(most) {
                    if let Some((inner, within)) = member.inner().zip(member.offset()) {
                        self.spread(inner, offset + within, &part.member(member, ty), fields);
                    }
                }
            }
            _ => {}
        }
        Some(())
    }

    fn pointee(&mut self, pointer: DebugType, part: &Part) -> Option<u32> {
        let target = element(pointer.inner()?)?;
        let open = self.open.iter().find(|(record, _)| *record == target && target.tag() == Tag::Record);
        if let Some(&(_, object)) = open {
            return Some(object);
        }
        let is_simple = target.tag() == Tag::Base || part.is_opaque;
        if part.hops >= MOST_HOPS || !is_simple && (!part.may_own || self.fields.len() > self.last_field) {
            return None;
        }
        // A container and its elements are one variable to its user.
        let name = if part.is_opaque { part.place.name.clone() } else { format!("{}[]", part.place.name) };
        let whole = part.place.whole.clone().filter(|_| part.is_opaque);
        let place = Place { name, whole, is_array: true, ..part.place.clone() };
        self.object(target, &Part { place, hops: part.hops + 1, ..*part })
    }
}

impl Part {
    fn of_array(&self) -> Self {
        Self { place: Place { is_array: true, ..self.place.clone() }, ..*self }
    }

    fn member(&self, member: DebugType, record: DebugType) -> Self {
        let (mut part, name) = (self.clone(), member.name());
        let place = &mut part.place;
        if name.starts_with("_vptr") {
            (place.nature, part.hops) = (Nature::Hidden, MOST_HOPS);
        } else if !self.is_opaque && !name.is_empty() && record.tag() == Tag::Record {
            place.whole = place.whole.take().or((self.hops == 0).then(|| place.name.clone()));
            place.name = match place.name.strip_suffix("[]") {
                Some(pointer) => format!("{pointer}->{name}"),
                None => format!("{}.{name}", place.name),
            };
            place.is_array = false;
            place.declaration = Declaration { file: tidy(&member.file()), line: member.line(), name };
        }
        part
    }
}
