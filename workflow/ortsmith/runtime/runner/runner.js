// What runner/main.cc does, for a WebAssembly library under Node. verify/values.py defines the files.
//
// usage: node runner ONNXRUNTIME_WEB LIBRARY MODEL LOADING THREADS WARMUPS RUNS
//                    [--option NAME NUMBER]... [--config KEY VALUE]...
//                    [--no-outputs] [--carry OUTPUT INPUT]... [INPUTS]...
//
// Any package.json above the results decides whether Node reads this as a module, so it is valid either way.
"use strict";

const MAGIC = Buffer.from("ORTSVAL1");
const TENSOR = 1, UINT8 = 2, INT64 = 7, STRING = 8;
const ORT_FAIL = 1;
// By number in ONNX's TensorProto.DataType.
const TYPES = [
  [], ["float32", Float32Array], ["uint8", Uint8Array], ["int8", Int8Array], ["uint16", Uint16Array],
  ["int16", Int16Array], ["int32", Int32Array], ["int64", BigInt64Array], ["string"], ["bool", Uint8Array],
  ["float16", Uint16Array], ["float64", Float64Array], ["uint32", Uint32Array], ["uint64", BigUint64Array],
];
const LEVELS = { 0: "disabled", 1: "basic", 2: "extended", 99: "all" };

let fs, ort, step = "loading the library";

function readValues(path) {
  const file = fs.readFileSync(path);
  let offset = MAGIC.length;
  const take = (size) => {
    if (offset + size > file.length) throw new Error("the file is damaged or cut short");
    return file.subarray(offset, (offset += size));
  };
  const number = () => Number(take(8).readBigUInt64LE());
  const blob = () => take(number());
  const entry = () => {
    const name = blob().toString();
    if (number() !== TENSOR) throw new Error(`${name} is not a tensor`);
    const code = number(), [type, Elements] = TYPES[code];
    const shape = Array.from({ length: number() }, number);
    const data = code === STRING
      ? Array.from({ length: shape.reduce((a, b) => a * b, 1) }, () => blob().toString())
      : new Elements(new Uint8Array(blob()).buffer);  // a copy, which is aligned
    return [name, new ort.Tensor(type, data, shape)];
  };
  return Object.fromEntries(Array.from({ length: number() }, entry));
}

function writeValues(path, entries) {
  const parts = [MAGIC];
  const numbers = (...items) => parts.push(Buffer.from(BigUint64Array.from(items, BigInt).buffer));
  const blob = (bytes) => {
    numbers(bytes.length);
    parts.push(bytes);
  };
  numbers(entries.length);
  for (const [name, { type, dims, data }] of entries) {
    const code = TYPES.findIndex(([each]) => each === type);
    if (code < 0) throw new Error(`unsupported element type ${type}`);
    blob(Buffer.from(name));
    numbers(TENSOR, code, dims.length, ...dims);
    if (code === STRING) data.forEach((text) => blob(Buffer.from(text)));
    else blob(Buffer.from(data.buffer, data.byteOffset, data.byteLength));
  }
  fs.writeFileSync(path, Buffer.concat(parts));
}

function writeRecord(fields) {
  const vector = (code, data) => ({ type: TYPES[code][0], dims: [data.length], data });
  const tensor = (value) => typeof value === "string"
    ? vector(UINT8, Buffer.from(value))
    : vector(INT64, BigInt64Array.from([value].flat(), BigInt));
  writeValues("record", Object.entries(fields).map(([name, value]) => [name, tensor(value)]));
}

function unsupported(what) {
  throw new Error(`WebAssembly builds have no ${what}`);
}

// Takes the options off the front of `words`.
function sessionOptions(words) {
  // ONNX Runtime's defaults, which the figures are labelled with. onnxruntime-web has both off.
  const options = { executionProviders: ["wasm"], enableMemPattern: true, enableCpuMemArena: true, extra: {} };
  while (words[0]?.startsWith("--") && !["--no-outputs", "--carry"].includes(words[0])) {
    const [kind, name, value] = words.splice(0, 3);
    if (kind === "--provider") step = "adding the provider";
    if (kind === "--config") options.extra[name] = value;
    else if (kind !== "--option") unsupported(`${kind} ${name}`);
    else if (name === "optimization_level") options.graphOptimizationLevel = LEVELS[value];
    else if (name === "memory_pattern") options.enableMemPattern = value === "1";
    else if (name === "cpu_arena") options.enableCpuMemArena = value === "1";
    else unsupported(name);
  }
  return options;
}

async function timed(work) {
  const start = process.hrtime.bigint();
  const result = await work();
  return [Number(process.hrtime.bigint() - start), result];
}

async function main([web, library, model, , threads, warmups, runs, ...words]) {
  fs = await import("node:fs");
  const { pathToFileURL } = await import("node:url");
  const record = { input_ns: 0, output_ns: 0 };
  [record.library_ns] = await timed(async () => {
    ort = await import(pathToFileURL(web));
    ort.env.wasm.numThreads = Number(threads);
    ort.env.wasm.wasmPaths = { mjs: pathToFileURL(library.replace(/wasm$/, "mjs")).href };
    ort.env.wasm.wasmBinary = fs.readFileSync(library);
  });

  // The first session also compiles the library. Like a page, it always loads the model from memory.
  step = "loading the model";
  const options = sessionOptions(words);
  const [loading, session] = await timed(() => ort.InferenceSession.create(fs.readFileSync(model), options));
  record.load_ns = loading;

  const keepsOutputs = words[0] !== "--no-outputs" || !words.shift();
  const carried = [];
  while (words[0] === "--carry") carried.push(words.splice(0, 3).slice(1));
  const times = words.map(() => []);
  const read = async (number) => {
    step = `running case ${number}`;
    const [reading, inputs] = await timed(() => readValues(words[number]));
    record.input_ns += reading;
    return inputs;
  };
  const runOnce = async (number, inputs, run) => {
    const [elapsed, outputs] = await timed(() => session.run(inputs));
    record.first_run_ns ??= elapsed;
    if (run >= 0) times[number].push(elapsed);
    if (keepsOutputs && run === Number(runs) - 1) {
      record.output_ns += (await timed(() => writeValues(`${number}.outputs`, Object.entries(outputs))))[0];
    }
    return outputs;
  };
  const allRuns = Array.from({ length: Number(warmups) + Number(runs) }, (_, index) => index - Number(warmups));
  if (carried.length) {
    for (const run of allRuns) {
      const first = await read(0), state = {};
      for (const number of words.keys()) {
        const outputs = await runOnce(number, { ...first, ...(number ? await read(number) : {}), ...state }, run);
        for (const [output, input] of carried) {
          if (outputs[output].size || !state[input]) state[input] = outputs[output];
        }
      }
    }
  } else {
    for (const number of words.keys()) {
      const inputs = await read(number);
      for (const run of allRuns) await runOnce(number, inputs, run);
    }
  }
  record.run_ns = times.flat();

  // getrusage's peak would start at the parent's.
  const status = fs.readFileSync("/proc/self/status", "utf8");
  const bytes = (field) => 1024 * Number(status.match(`${field}:\\s*(\\d+)`)?.[1] ?? 0);
  writeRecord({ first_run_ns: -1, ...record, resident_bytes: bytes("VmRSS"), peak_bytes: bytes("VmHWM") });
}

// The library's threads would keep the process alive.
main(process.argv.slice(2)).then(
  () => process.exit(0),
  (error) => {
    console.error(`${step}:`, error?.stack ?? error);
    const text = String(error?.message ?? error);
    writeRecord({ error_step: step, error_code: Number(text.match(/ERROR_CODE: (\d+)/)?.[1] ?? ORT_FAIL), error_text: text });
    process.exit(1);
  },
);
