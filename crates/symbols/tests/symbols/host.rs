//! A C++ program from GCC and Clang.

use anyhow::{Context, Result};
use lanedb_machine::{Address, FileAddress, Register, Space};
use lanedb_symbols::{
    Access, BaseLocation, Entity, Function, Location, Matching, MemberLocation, NameKind, ObjectFile, StaticLocation,
    TypeKind, Variable,
};
use lanedb_testkit::{Architecture, Compiler, Program, Test, Variant};

use crate::support::{BIAS, Frame, at, global, initial_value, shapes, stop, type_named};

type Check = fn(&ObjectFile, &Program) -> Result<()>;

/// What holds however the program is optimized or its debug information is stored.
pub const CHECKS: [(&str, Check); 6] = [
    ("types", types),
    ("globals", globals),
    ("functions", functions),
    ("inlining", inlining),
    ("lines", lines),
    ("unwinding", unwinding),
];

const UNOPTIMIZED_CHECKS: [(&str, Check); 2] = [("locals", locals), ("scoped_names", scoped_names)];

pub fn all() -> Vec<Test> {
    let mut tests = Vec::new();
    for variant in Variant::matrix(&Compiler::HOST, &Architecture::ALL, &[0, 2]) {
        for (name, check) in CHECKS.into_iter().chain(UNOPTIMIZED_CHECKS.into_iter().filter(|_| variant.level == 0)) {
            tests.push(Test::new(format!("host::{name}::{variant}"), move || {
                let program = shapes().variant(variant);
                check(&ObjectFile::open(&program.build()?)?, &program)
            }));
        }
    }
    tests
}

fn names(variables: &[Variable]) -> Vec<String> {
    variables.iter().map(Variable::name).collect()
}

fn types(object: &ObjectFile, _: &Program) -> Result<()> {
    let tagged = type_named(object, "geo::Tagged")?;
    let places: Vec<_> = tagged.members().iter().map(|member| format!("{:?}", member.place)).collect();
    assert_eq!(places, ["Bits { offset: 0, size: 3 }", "Bits { offset: 3, size: 9 }", "Offset(8)"]);
    assert_eq!((tagged.size(), tagged.alignment(), tagged.is_passed_by_reference()), (Some(16), 8, false));

    let square = type_named(object, "geo::Square")?;
    let bases = square.bases();
    assert_eq!(
        (bases[0].place, bases[1].place),
        (BaseLocation::Virtual { vtable_offset: -24 }, BaseLocation::Offset(8))
    );
    assert!(square.is_passed_by_reference());

    let members = bases[0].ty.members();
    let member =
        |name: &str| members.iter().find(|member| member.name.as_deref() == Some(name)).context("no such member");
    let TypeKind::Array { element: row, count: Some(2), .. } = member("grid")?.ty.kind() else {
        panic!("not an array")
    };
    assert_eq!(
        (row.size(), member("grid")?.ty.size(), member("grid")?.access),
        (Some(24), Some(48), Access::Protected)
    );
    let MemberLocation::Static(made) = &member("made")?.place else { panic!("not static") };
    assert_eq!(initial_value(made)?, 5_i32.to_le_bytes());
    let sides = bases[0].ty.methods().into_iter().find(|method| method.name == "sides").context("no method")?;
    assert_eq!((sides.is_virtual, sides.vtable_slot, sides.signature.has_this), (true, Some(2), true));

    let values = |name| {
        Ok::<_, anyhow::Error>(
            type_named(object, name)?.enumerators().iter().map(|each| each.value).collect::<Vec<_>>(),
        )
    };
    assert_eq!((values("geo::Corner")?, values("geo::Fill")?), (vec![-1, 7], vec![0, 200]));

    let boxed = type_named(object, "geo::Box<const unsigned long *,2>")?;
    assert!(
        boxed.name().is_some_and(|name| name.starts_with("geo::Box<unsigned long const*, 2")),
        "{:?}",
        boxed.name()
    );
    assert_eq!(boxed.template_arguments().iter().map(|argument| argument.value).collect::<Vec<_>>(), [None, Some(2)]);
    assert_eq!(type_named(object, "unsigned long")?.size(), Some(8));
    Ok(())
}

fn globals(object: &ObjectFile, _: &Program) -> Result<()> {
    for (name, value) in
        [("geo::Shape::made", 5_i32), ("geo::Shape::limit", 12), ("geo::secret", 11), ("::elsewhere", 42)]
    {
        assert_eq!(initial_value(&global(object, name)?)?, value.to_le_bytes(), "{name}");
    }
    assert_eq!(global(object, "geo::secret")?.qualified_name(), "geo::(anonymous namespace)::secret");
    assert!(object.lookup("made").is_empty() && object.lookup("geo::Solid").is_empty());
    assert!(matches!(*object.lookup("geo::Fill::Solid"), [Entity::Enumerator { value: 200, .. }]));
    assert!(matches!(*object.lookup("geo::NW"), [Entity::Enumerator { value: -1, .. }]));

    let pointer = u64::from_le_bytes(*initial_value(&global(object, "greeting")?)?.first_chunk().context("too short")?);
    let mut text = [0; 6];
    assert!(object.read(FileAddress(pointer), &mut text) && &text == b"hello\0");

    let per_thread = global(object, "per_thread")?;
    assert_eq!(
        per_thread.locate(at(FileAddress(0)), &mut Frame::default())?,
        Location::Memory(Address::global(0x9000))
    );
    let listed = object.names(NameKind::Variable, &|name| name.ends_with("secret") || name.ends_with("made"));
    assert_eq!(
        listed.iter().map(|(name, _)| &**name).collect::<Vec<_>>(),
        ["geo::(anonymous namespace)::secret", "geo::Shape::made"]
    );
    Ok(())
}

fn functions(object: &ObjectFile, _: &Program) -> Result<()> {
    let found = |name, matching| {
        let mut names: Vec<_> = object.functions_named(name, matching).iter().map(Function::signature_name).collect();
        names.sort();
        names.dedup();
        names
    };
    assert_eq!(found("scale", Matching::Qualified), ["scale(double)", "scale(int)"]);
    assert_eq!(found("scale (double)", Matching::Wild), ["scale(double)"]);
    assert_eq!(found("_Z5scalei", Matching::Wild), ["scale(int)"]);
    assert_eq!(found("Square::sides", Matching::Wild), ["geo::Square::sides() const"]);
    assert!(found("Square::sides", Matching::Qualified).is_empty());
    assert_eq!(found("operator<", Matching::Wild), ["geo::Square::operator<(int) const"]);
    assert_eq!(found("total<int,long int>", Matching::Wild), ["total<int, long>(int, long)"]);

    let total = object.functions_named("total", Matching::Wild).pop().context("no template")?;
    assert_eq!((total.name(), total.return_type().name()), ("total<int, long>".to_owned(), Some("long".to_owned())));
    assert!(matches!(total.ty().kind(), TypeKind::Function(signature) if signature.parameters.len() == 2));

    let symbol = object.symbol_at(FileAddress(total.entry().0 + 1)).context("no symbol")?;
    assert_eq!((symbol.name(), symbol.address), ("long total<int, long>(int, long)".to_owned(), total.entry()));
    assert_eq!(object.symbols_named("geo::Shape::made").len(), 1);
    let stubs = object.section(".plt").context("no stubs")?;
    let stub_names: Vec<_> = (stubs.start.0..stubs.end.0)
        .filter_map(|address| Some(object.symbol_at(FileAddress(address))?.name()))
        .collect();
    assert!(object.is_plt_stub(stubs.start) && stub_names.contains(&"puts@plt".to_owned()), "{stub_names:?}");
    Ok(())
}

fn inlining(object: &ObjectFile, program: &Program) -> Result<()> {
    assert_eq!(object.function_sites("announce", Matching::Wild, Some("shapes.cpp")).len(), 2);
    assert!(object.function_sites("announce", Matching::Wild, Some("hidden.cpp")).is_empty());
    let sites = object.line_sites("shapes.cpp", program.line("announce")?).sites;
    let calls: Vec<_> = sites.iter().filter_map(|site| Some(site.function.as_ref()?.call_site()?.line)).collect();
    assert!(sites.len() == 2 && calls.contains(&program.line("call")?), "{sites:?}");

    let (announce, pc) = stop(object, program, "shapes.cpp", "announce")?;
    assert_eq!(object.functions_at(pc).iter().map(Function::name).collect::<Vec<_>>(), ["announce", "main"]);
    assert_eq!(names(&announce.parameters()), ["count"]);
    assert!(!announce.variable("calls", pc).context("no static local")?.needs_frame());
    Ok(())
}

fn lines(object: &ObjectFile, program: &Program) -> Result<()> {
    let (_, pc) = stop(object, program, "shapes.cpp", "total")?;
    let row = object.line_at(pc).context("no row")?;
    assert_eq!((row.file.name(), row.file.path().is_file(), row.range.start), ("shapes.cpp", true, pc));
    assert!(object.line_sites(&row.file.path().to_string_lossy(), program.line("total")?).exact);
    assert!(!object.line_sites("apes.cpp", 1).file_found);

    let in_main = object.line_sites("shapes.cpp", program.line("comment")?);
    assert!(!in_main.exact && in_main.inside_function);
    let outside = object.line_sites("shapes.cpp", program.line("between")?);
    assert!(!outside.sites.is_empty() && !outside.inside_function);
    let beyond = object.line_sites("shapes.cpp", 9999);
    assert!(beyond.file_found && beyond.sites.is_empty());
    Ok(())
}

fn unwinding(object: &ObjectFile, _: &Program) -> Result<()> {
    const RSP: u32 = 7;
    let entry = object.functions_named("main", Matching::Wild)[0].entry();
    let rules = object.unwind_rules(entry).context("no rules")?;
    let mut frame = Frame::default().with(RSP, 0x8000_u64.to_le_bytes());
    frame.memory.insert(Address::global(0x8000), 0x1234_u64.to_le_bytes().into());
    let cfa = rules.cfa(BIAS, &mut frame)?;
    assert_eq!((cfa, rules.return_address(BIAS, cfa, &mut frame)?), (Address::global(0x8008), Some(0x1234)));
    assert_eq!((rules.function_start(), rules.is_signal_frame()), (entry, false));

    let start = object.entry_point().context("no entry point")?;
    let outermost = object.unwind_rules(FileAddress(start.0 + 16)).context("no rules")?;
    assert_eq!(outermost.return_address(BIAS, cfa, &mut frame)?, None);
    Ok(())
}

fn locals(object: &ObjectFile, program: &Program) -> Result<()> {
    const RBP: u32 = 6;
    let site = object.function_sites("main", Matching::Wild, None).pop().context("no site")?;
    assert_eq!(site.source.as_ref().map(|source| source.line), Some(program.line("first")?));
    assert_eq!(object.line_sites("shapes.cpp", program.line("main")?).sites, [site]);

    let (main, pc) = stop(object, program, "shapes.cpp", "call")?;
    assert_eq!(names(&main.locals_at(pc)), ["inner", "round", "square", "hidden", "corner", "fill", "shape"]);
    assert_eq!(names(&main.parameters()), ["argc"]);

    let inner = main.variable("inner", pc).context("no local")?;
    let Some(StaticLocation::Memory { space: Space::Global, base: Some(base), offset }) = inner.static_location(at(pc))
    else {
        panic!("no simple location")
    };
    assert_eq!((base.register, base.size, base.shift, inner.needs_frame()), (Register(RBP), 8, 0, true));
    let mut frame = Frame { cfa: Address::global(0x8010), ..Frame::default() }.with(RBP, 0x8000_u64.to_le_bytes());
    assert_eq!(inner.locate(at(pc), &mut frame)?, Location::Memory(Address::global(0x8000).plus(offset)));
    let saved = object.unwind_rules(pc).context("no rules")?.register(Register(RBP), BIAS, frame.cfa, &mut frame)?;
    assert_eq!(saved, Some(Location::Memory(Address::global(0x8000))));

    let TypeKind::Pointer { target: hidden, space: None } =
        main.variable("hidden", pc).context("no local")?.ty().kind()
    else {
        panic!("not a pointer")
    };
    assert_eq!((hidden.is_incomplete(), hidden.size(), hidden.members().len()), (false, Some(16), 2));
    Ok(())
}

fn scoped_names(object: &ObjectFile, program: &Program) -> Result<()> {
    let (main, pc) = stop(object, program, "shapes.cpp", "call")?;
    assert!(matches!(*main.lookup("NE", pc), [Entity::Enumerator { value: 7, .. }]));
    assert!(matches!(*main.lookup("scale", pc), [Entity::Function(_), Entity::Function(_)]));
    let (sides, pc) = stop(object, program, "shapes.cpp", "sides")?;
    assert!(matches!(*sides.lookup("Shape::made", pc), [Entity::Variable(_)]));
    assert!(sides.lookup("nothing", pc).is_empty());
    Ok(())
}
