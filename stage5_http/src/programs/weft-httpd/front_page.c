/* The page at "/": the routes, a demonstration that sleeps overlap, and the chat. It loads nothing
 * else. Its links are relative, so it also works behind a gateway that adds a prefix. */
#include "httpd.h"

#include <string.h>

#define QUOTE(text) #text
#define NUMBER(macro) QUOTE(macro)

static const char top[] =
    "<!doctype html>\n"
    "<html lang=en>\n"
    "<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<title>Weft</title>\n"
    "<link rel=icon href='data:,'>\n"
    "<style>\n"
    "  :root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }\n"
    "  body { max-width: 42rem; margin: 2rem auto; padding: 0 1rem }\n"
    "  td { padding: 0 1rem .25rem 0; vertical-align: top }\n"
    "  td:first-child { font-family: ui-monospace, monospace; min-width: 9rem;\n"
    "                   overflow-wrap: anywhere }\n"
    "  #bars { display: grid; gap: 2px; border-left: 1px solid gray }\n"
    "  #bars div { height: 4px; width: 0; background: #8888 }\n"
    "  #bars .ended { background: #3b82c4 }\n"
    "  #axis { display: flex; justify-content: space-between; border-top: 1px solid gray }\n"
    "  #log { height: 12rem; overflow-y: auto; padding: .5rem; border: 1px solid gray;\n"
    "         border-radius: .25rem; white-space: pre-wrap; overflow-wrap: anywhere;\n"
    "         overflow-anchor: none }\n"
    "  form { display: flex; gap: .5rem; margin-top: .5rem }\n"
    "  input, button { font: inherit; padding: .25rem .75rem }\n"
    "  input { flex: 1; min-width: 0 }\n"
    "  #notice { color: #d33; min-height: 1.5em; margin: .25rem 0 }\n"
    "</style>\n"
    "<h1>Weft</h1>\n"
    "<p>This server is plain blocking C, running on fibers.\n"
    "<h2>Routes</h2>\n"
    "<table>\n"
    "<tr><td><a href='hello'>/hello</a><td>A greeting\n"
    "<tr><td><a href='sleep?ms=1000'>/sleep?ms=1000</a><td>Waits, and holds up no one else\n"
    "<tr><td><a href='stream?n=10'>/stream?n=10</a><td>A response in chunks\n"
    "<tr><td>/echo<td>Sends back the body of a POST or PUT\n"
    "<tr><td>/ws<td>Sends back each WebSocket message\n";

/* Each sleep has a WebSocket, because a browser makes only six HTTP requests to a server at once.
 * They are opened one by one, because Chromium delays a page that has many handshakes under way. */
static const char sleeps[] =
    "<h2>Sleeps overlap</h2>\n"
    "<p>The button opens 30 connections. On each, a handler calls <code>usleep</code> for 2 s and\n"
    "then answers. Each bar grows until its answer arrives.\n"
    "<p><button id=start>Start 30 sleeps</button> <b id=result role=status></b>\n"
    "<div id=chart hidden><div id=bars></div>\n"
    "<div id=axis><span>0 s</span><span id=scale></span></div></div>\n"
    "<p>Several tabs of the same <code>/sleep</code> address end one after another. That is the\n"
    "browser: it holds back a request until an equal one has been answered. Give each tab a\n"
    "different <code>ms</code>, and they overlap too.\n"
    "<script>\n"
    "const byId = id => document.getElementById(id);\n"
    "const openSocket = path => new WebSocket(new URL(path, location).href.replace('http', "
    "'ws'));\n"
    "const next = (socket, event) => new Promise((resolve, reject) => {\n"
    "  socket.addEventListener(event, resolve);\n"
    "  socket.addEventListener('close', reject);\n"
    "});\n"
    "const COUNT = 30, SECONDS = 2;\n"
    "async function sleepOnAll(sockets) {\n"
    "  const began = performance.now(), now = () => (performance.now() - began) / 1000;\n"
    "  const bars = sockets.map(() => document.createElement('div')), ends = [];\n"
    "  byId('bars').replaceChildren(...bars);\n"
    "  byId('chart').hidden = false;\n"
    "  function draw() {\n"
    "    const scale = Math.max(SECONDS + 1, Math.ceil(now()));\n"
    "    byId('scale').textContent = `${scale} s`;\n"
    "    bars.forEach((bar, i) => bar.style.width = `${100 * (ends[i] ?? now()) / scale}%`);\n"
    "  }\n"
    "  const timer = setInterval(draw, 30);\n"
    "  await Promise.all(sockets.map(async (socket, i) => {\n"
    "    socket.send('start');\n"
    "    await next(socket, 'message');\n"
    "    ends[i] = now();\n"
    "    bars[i].className = 'ended';\n"
    "    bars[i].title = `ended after ${ends[i].toFixed(3)} s`;\n"
    "  })).finally(() => { clearInterval(timer); draw(); });\n"
    "  return Math.max(...ends);\n"
    "}\n"
    "byId('start').onclick = async () => {\n"
    "  const sockets = [], result = byId('result');\n"
    "  byId('start').disabled = true;\n"
    "  try {\n"
    "    result.textContent = 'Connecting.';\n"
    "    for (let i = 0; i < COUNT; i++) {\n"
    "      sockets.push(openSocket(`sleep?ms=${SECONDS * 1000}`));\n"
    "      await next(sockets[i], 'open');\n"
    "    }\n"
    "    result.textContent = 'Sleeping.';\n"
    "    const last = (await sleepOnAll(sockets)).toFixed(2);\n"
    "    result.textContent =\n"
    "      `All ended after ${last} s. One after another they would take ${COUNT * SECONDS} s.`;\n"
    "  } catch {\n"
    "    result.textContent = 'A connection failed. Is the server still running?';\n"
    "  }\n"
    "  sockets.forEach(socket => socket.close());\n"
    "  byId('start').disabled = false;\n"
    "};\n"
    "</script>\n";

static const char chat[] =
    "<h2>Chat</h2>\n"
    "<p>Open this page in a second window, and talk. <b id=state role=status>Connecting.</b>\n"
    "<div id=log role=log tabindex=0 aria-label=Messages></div>\n"
    "<form id=form>\n"
    "  <input id=text aria-label=Message aria-describedby=notice autocomplete=off required>\n"
    "  <button id=send disabled>Send</button>\n"
    "</form>\n"
    "<p id=notice role=alert></p>\n"
    "<script>\n"
    "const [state, log, form, text, send, notice] =\n"
    "  ['state', 'log', 'form', 'text', 'send', 'notice'].map(byId);\n"
    "const LINES_MAX = 500, BYTES_MAX = " NUMBER(
        CHAT_TEXT_MAX) ";\n"
                       "let socket;\n"
                       "function checkInput() {\n"
                       "  const bytes = new TextEncoder().encode(text.value).length;\n"
                       "  notice.textContent =\n"
                       "    bytes > BYTES_MAX ? `Too long to send: ${bytes} bytes, and the limit "
                       "is ${BYTES_MAX}.` : '';\n"
                       "  send.disabled = bytes > BYTES_MAX || socket.readyState != "
                       "WebSocket.OPEN;\n"
                       "}\n"
                       "// The log follows new lines only while its end is in view.\n"
                       "function addLine(event) {\n"
                       "  const follow = log.scrollHeight - log.scrollTop - log.clientHeight < 8;\n"
                       "  let top = log.scrollTop;\n"
                       "  log.appendChild(document.createElement('div')).textContent = "
                       "event.data;\n"
                       "  if (log.children.length > LINES_MAX) {\n"
                       "    top -= log.firstChild.offsetHeight;\n"
                       "    log.firstChild.remove();\n"
                       "  }\n"
                       "  log.scrollTop = follow ? log.scrollHeight : top;\n"
                       "}\n"
                       "function connect() {\n"
                       "  socket = openSocket('chat?greet=1');\n"
                       "  socket.onmessage = greeting => {\n"
                       "    state.textContent = greeting.data;\n"
                       "    socket.onmessage = addLine;\n"
                       "    checkInput();\n"
                       "  };\n"
                       "  socket.onclose = () => {\n"
                       "    state.textContent = 'Not connected; trying again.';\n"
                       "    checkInput();\n"
                       "    setTimeout(connect, 2000);\n"
                       "  };\n"
                       "}\n"
                       "text.oninput = checkInput;\n"
                       "form.onsubmit = event => {\n"
                       "  event.preventDefault();\n"
                       "  checkInput();\n"
                       "  if (send.disabled) return;\n"
                       "  socket.send(text.value);\n"
                       "  text.value = '';\n"
                       "  log.scrollTop = log.scrollHeight;\n"
                       "};\n"
                       "connect();\n"
                       "</script>\n";

static void write_escaped(weft_http_request *request, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        weft_http_printf(request, strchr("<>&'\"", text[i]) ? "&#%d;" : "%c", text[i]);
}

/* A folder without an index.html has nothing at its prefix, so it gets no link. */
static void write_folder_row(weft_http_request *request, const struct file_root *root)
{
    size_t length = prefix_length(root->prefix);
    bool link = folder_has(root->folder, "index.html");
    weft_http_printf(request, "<tr><td>%s", link ? "<a href='." : "");
    if (link) {
        write_escaped(request, root->prefix, length);
        weft_http_printf(request, "/'>");
    }
    write_escaped(request, root->prefix, length);
    weft_http_printf(request, link ? "/</a><td>Files\n" : "/NAME<td>Files, with no index.html\n");
}

int front_page(weft_http_request *request, void *arg)
{
    (void)arg;
    if (weft_http_begin(request, 200, "text/html; charset=utf-8", WEFT_HTTP_UNKNOWN_LENGTH) < 0)
        return -1;
    weft_http_write(request, top, sizeof top - 1);

    const struct settings *settings = weft_config_acquire(httpd.config);
    for (size_t i = 0; i < settings->files.count; i++)
        write_folder_row(request, &settings->files.items[i]);
    weft_http_printf(request, "<tr><td>%s\n</table>\n",
                     settings->status
                         ? "<a href='_/status'>/_/status</a><td>Plots of requests and fibers"
                         : "/_/status<td>Plots of requests and fibers, if you start the server "
                           "with <code>--status</code>");
    weft_config_release(settings);

    weft_http_write(request, sleeps, sizeof sleeps - 1);
    return weft_http_write(request, chat, sizeof chat - 1);
}
