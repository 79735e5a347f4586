//! What the library's model records that no report shows yet.

use holes::analysis::find;
use holes::model::{Access, Program, Type};

use crate::support::*;

fn compiled(compiler: &str, name: &str, source: &str) -> Program {
    let scratch = Scratch::new();
    scratch.write(name, source);
    scratch.shell(&format!("{compiler} -g -c {name} -o a.o")).ends(0);
    holes::load(&[scratch.path("a.o")], &Default::default()).unwrap()
}

/// The type of each member of a record, under its typedefs.
fn member_types<'p>(program: &'p Program, name: &str) -> Vec<&'p Type> {
    let members = &program.body(find(program, name).unwrap()[0]).members;
    members.iter().map(|member| program.peel(member.ty)).collect()
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn members_have_their_lines_and_access() {
    let source = "class Gauge {\n  int hidden;\nprotected:\n  int shared;\npublic:\n\n  int open;\n\
                  } gauge;";
    for compiler in ["g++", "g++ -gdwarf-2", "clang++-19", "clang++-19 -gdwarf-4"] {
        let program = compiled(compiler, "a.cc", source);
        let id = find(&program, "Gauge").unwrap()[0];
        let lines = program[id].member_places.iter().map(|place| place.unwrap().line);
        let access = program.body(id).members.iter().map(|member| member.access);
        let expected = [(2, Access::Private), (4, Access::Protected), (7, Access::Public)];
        assert_eq!(lines.zip(access).collect::<Vec<_>>(), expected, "{compiler}");
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn enumerators_have_the_values_that_their_type_reads() {
    let source = "enum Small : signed char { LEAST = -128, MOST = 127 };\n\
                  enum Byte : unsigned char { HIGH = 200, FULL = 255 };\n\
                  enum Wide : unsigned long long { ONE = 1, TOP = ~0ull };\n\
                  enum Plain { BELOW = -1, ABOVE = 40000 };\n\
                  struct All { Small s; Byte b; Wide w; Plain p; } all;";
    for compiler in ["g++", "g++ -gdwarf-3", "clang++-19", "clang++-19 -gdwarf-4"] {
        let program = compiled(compiler, "a.cc", source);
        let values = |ty: &Type| match ty {
            Type::Enum(it) => it.values.iter().map(|&(_, value)| value).collect::<Vec<_>>(),
            other => panic!("{other:?} is not an enum"),
        };
        let found: Vec<_> = member_types(&program, "All").into_iter().map(values).collect();
        assert_eq!(found, [[-128, 127], [200, 255], [1, u64::MAX.into()], [-1, 40000]]);
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn scalars_have_their_byte_order() {
    let source = "struct __attribute__((scalar_storage_order(\"big-endian\"))) wire { int n; } w;\n\
                  struct host { int n; } h;";
    for (compiler, host_is_big) in [("gcc", false), ("arm-none-eabi-gcc -mbig-endian", true)] {
        let program = compiled(compiler, "a.c", source);
        for (name, expected) in [("wire", true), ("host", host_is_big)] {
            let ty = member_types(&program, name)[0];
            let is_right = matches!(ty, Type::Scalar { big_endian, .. } if *big_endian == expected);
            assert!(is_right, "{compiler}: {name} has {ty:?}");
        }
    }
}
