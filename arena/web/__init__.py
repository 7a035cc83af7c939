"""Games in a browser: served from Python, or exported to run without it.

Both show `static/board.js`, which asks a table for frames. `tables` is the table behind `server`.
`static/offline.js` is the one in an exported `page`, over a WebAssembly `module` and the game's own
view, which `translation` turns into JavaScript.
"""
