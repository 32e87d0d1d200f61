//! Lua runs a script and SQLite a query: cold, with nothing compiled, and verified.

use jitkit_test_llvm::RealProgram;

use crate::session::Session;

crate::on_llvm!(
    oldest,
    OLDEST,
    #[ignore = "slow"]
    lua,
    #[ignore = "slow"]
    sqlite
);
crate::on_llvm!(
    newest,
    NEWEST,
    #[ignore = "slow"]
    lua,
    #[ignore = "slow"]
    sqlite
);

fn lua(session: &Session) {
    let script = "
        local squares = coroutine.wrap(function() for i = 1, 4 do coroutine.yield(i * i) end end)
        local found = {}
        for square in squares do found[#found + 1] = square end
        table.sort(found, function(a, b) return a > b end)
        print(table.concat(found, ' '), ('%.3f'):format(math.sqrt(2)), pcall(error, 'caught'))";
    let module = RealProgram::Lua.bitcode(&session.toolchain, session.folder.path());
    session.check(&module, &[script], 0, "16 9 4 1\t1.414\tfalse\tcaught\n");
}

fn sqlite(session: &Session) {
    let query = "
        CREATE TABLE numbers(n INTEGER PRIMARY KEY);
        WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 1000)
            INSERT INTO numbers SELECT n FROM up;
        SELECT n % 2, count(*), sum(n) FROM numbers GROUP BY 1 ORDER BY 1";
    let module = RealProgram::Sqlite.bitcode(&session.toolchain, session.folder.path());
    session.check(&module, &[query], 0, "0|500|250500\n1|500|250000\n");
}
