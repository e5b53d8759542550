// The service worker. It lets the page open with no server, and a phone show notifications.
/// <reference lib="webworker" />

const worker = self as unknown as ServiceWorkerGlobalScope;
const CACHE = "berth";
const FILES = ["/", "/page.js", "/style.css", "/icon.svg"];

async function fetchOrRecall(path: string): Promise<Response> {
  const cache = await caches.open(CACHE);
  const response = await fetch(path).catch(() => Response.error());
  if (!response.ok) return (await cache.match(path)) ?? response;
  await cache.put(path, response.clone());
  return response;
}

async function show(hash: string) {
  const [open] = await worker.clients.matchAll({ type: "window" });
  if (!open) return void (await worker.clients.openWindow(`/${hash}`));
  open.postMessage(hash);
  await open.focus();
}

worker.addEventListener("install", (event) => {
  event.waitUntil(Promise.all([...FILES.map(fetchOrRecall), worker.skipWaiting()]));
});

worker.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (FILES.includes(pathname)) event.respondWith(fetchOrRecall(pathname));
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(String(event.notification.data)));
});
