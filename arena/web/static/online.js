// The table of a served page: the server, which answers requests in order.

function connect(about) {
  const socket = new WebSocket(new URL(`table${location.search}`, location.href).href.replace("http", "ws"));
  const waiting = [];
  let closed = null;
  const table = (request) => new Promise((resolve, reject) => {
    if (closed) return reject(closed);
    waiting.push({ resolve, reject });
    socket.send(JSON.stringify(request));
  });
  socket.onmessage = ({ data }) => {
    const [answer, { resolve, reject }] = [JSON.parse(data), waiting.shift()];
    if (answer.error) reject(new Error(answer.error));
    else resolve(answer);
  };
  socket.onclose = ({ reason }) => {
    closed = new Error(reason || "The server has gone. Load the page again.");
    find("#status").textContent = closed.message;
    waiting.splice(0).forEach(({ reject }) => reject(closed));
  };
  socket.onopen = async () => {
    startBoard(about, table);
    while (about.has_run && !closed) {
      await table({ type: "run" }).then(showRun, () => {}); // the last table will do until the next
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  };
}
