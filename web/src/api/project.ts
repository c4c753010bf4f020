/**
 * Each tab stays in its own project, and names it in a header. Links and images carry no header, so a
 * cookie names the project of the tab that is in use.
 */
const NAME = "butfor_project";

const linked = new URLSearchParams(location.search).get("project");
// The router drops it from the address, and signing in loads the page anew.
if (linked) sessionStorage.setItem(NAME, linked);
let wanted = sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME) ?? "";
let confirmed = false;

function setCookie() {
  // biome-ignore lint/suspicious/noDocumentCookie: the next request must carry it, and the Cookie Store API is asynchronous
  if (wanted) document.cookie = `${NAME}=${encodeURIComponent(wanted)}; Path=/; SameSite=Strict`;
}

setCookie();
for (const event of ["focus", "pointerdown"]) addEventListener(event, setCookie, { capture: true });

/** Until the server has confirmed the choice there is only the cookie, which it ignores when stale. */
export function projectHeader(project = confirmed ? wanted : ""): Record<string, string> {
  return project ? { "Butfor-Project": project } : {};
}

export function hasEntered(): boolean {
  return confirmed;
}

export function confirmProject(id: string) {
  wanted = id;
  confirmed = true;
  sessionStorage.setItem(NAME, id);
  if (document.hasFocus()) setCookie();
}

/** Loads the page anew, so that nothing of the last project stays on it. */
export function switchProject(id: string, address = "/") {
  wanted = id;
  for (const storage of [sessionStorage, localStorage]) storage.setItem(NAME, id);
  setCookie();
  location.assign(address);
}
