// Puts an option such as `encoding => 'windows-1252'` into the code that reads files.

/** Strings, quoted names and comments are single tokens, so that nothing inside them counts. */
const SQL_TOKEN = /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--.*|\/\*[^]*?\*\/|\w+|\S/g;

interface Range {
  from: number;
  to: number;
}

type Token = Range & { text: string };

interface Call extends Range {
  arguments: Token[][];
}

/** Null unless `offset` is in a call of `read_files`, or in a statement that has only one. */
export function sqlWithReadOption(sql: string, offset: number, option: string): string | null {
  const calls = readFilesCalls(statementAt(sql, offset));
  const enclosing = calls.find(({ from, to }) => from <= offset && offset < to);
  const call = enclosing ?? (calls.length === 1 ? calls[0] : undefined);
  const last = call?.arguments.at(-1)?.at(-1);
  if (!call || !last) return null;

  const name = partsOf(option).name.toLowerCase();
  const old = call.arguments.find(([first]) => first?.text.toLowerCase() === name);
  if (old) return sql.slice(0, old[0]!.from) + option + sql.slice(old.at(-1)!.to);
  return `${sql.slice(0, last.to)}, ${option}${sql.slice(last.to)}`;
}

/** Null unless one reader loads files between `offset` and the end of its block. */
export function pythonWithReadOption(code: string, offset: number, option: string): string | null {
  const lineStart = code.lastIndexOf("\n", offset - 1) + 1;
  const [block = ""] = code.slice(lineStart).split(/\n\s*\n(?=\S)/);
  const [load, ...others] = block.matchAll(/\.(load|csv|json)\(/g);
  if (!load || others.length > 0) return null;

  const { name, value } = partsOf(option);
  const isOfAutoLoader = /^(schemaHints|inferColumnTypes|schemaEvolutionMode)$/.test(name);
  const key = isOfAutoLoader ? `cloudFiles.${name}` : name;
  const text = /^['"]/.test(value) ? value : `"${value}"`;
  const call = name === "schema" ? `.schema(${text})` : `.option("${key}", ${text})`;
  // Of two options with one name, the later counts.
  const place = lineStart + load.index;
  return `${code.slice(0, place)}${call}${code.slice(place)}`;
}

function partsOf(option: string): { name: string; value: string } {
  const [name = "", ...value] = option.split("=>");
  return { name: name.trim(), value: value.join("=>").trim() };
}

function statementAt(sql: string, offset: number): Token[] {
  let statement: Token[] = [];
  for (const { 0: text, index: from } of sql.matchAll(SQL_TOKEN)) {
    if (text === ";" && from >= offset) break;
    if (text === ";") statement = [];
    else if (!/^(--|\/\*)/.test(text)) statement.push({ text, from, to: from + text.length });
  }
  return statement;
}

function readFilesCalls(tokens: Token[]): Call[] {
  return tokens.flatMap(({ text, from }, index) => {
    if (text.toLowerCase() !== "read_files" || tokens[index + 1]?.text !== "(") return [];
    const found: Token[][] = [[]];
    let depth = 0;
    for (const token of tokens.slice(index + 2)) {
      if (token.text === ")" && depth === 0) return [{ from, to: token.to, arguments: found }];
      if (token.text === "(") depth++;
      if (token.text === ")") depth--;
      if (token.text === "," && depth === 0) found.push([]);
      else found.at(-1)?.push(token);
    }
    return [];
  });
}
