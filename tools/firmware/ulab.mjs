// node ulab.mjs BUILD_FOLDER SCRIPT...: runs each script in MicroPython with ulab, on a copy of
// the current folder, and copies new files back. Garbage is collected only between scripts.
import fs from "node:fs";
import { pathToFileURL } from "node:url";

const [build, ...scripts] = process.argv.slice(2);
const { loadMicroPython } = await import(pathToFileURL(`${build}/micropython.mjs`));
const mp = await loadMicroPython({ url: `${build}/micropython-ulab.wasm`, heapsize: 128 << 20 });
for (const entry of fs.readdirSync(".", { withFileTypes: true })) {
  if (entry.isFile()) mp.FS.writeFile(entry.name, fs.readFileSync(entry.name));
}
try {
  for (const script of scripts) mp.runPython(`${script}\nimport gc\ngc.collect()`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
for (const name of mp.FS.readdir(".")) {
  if (mp.FS.isFile(mp.FS.stat(name).mode)) fs.writeFileSync(name, mp.FS.readFile(name));
}
