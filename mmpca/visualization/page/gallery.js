/* global byId, loadScene, Viewer */
// A click on one of a page's small pictures opens its scene in the viewer.

const viewer = new Viewer(), dialog = byId('dialog');
const articles = [...document.querySelectorAll('.scene')];
let opened = 0;

async function openScene(index, layerName) {
  opened = (index + articles.length) % articles.length;
  const article = articles[opened];
  const scene = await loadScene(JSON.parse(article.querySelector('script').textContent));
  if (article !== articles[opened]) return;  // a later click has overtaken this one
  byId('scene-name').textContent = article.querySelector('h3').textContent;
  byId('scene-note').textContent = article.querySelector('.note').textContent;
  if (!dialog.open) dialog.showModal();
  viewer.show(scene, layerName);
  viewer.canvas.focus();
}

articles.forEach((article, index) => {
  for (const button of article.querySelectorAll('.panels button'))
    button.onclick = () => openScene(index, button.value);
});
for (const [id, step] of [['previous', -1], ['next', 1]])
  byId(id).onclick = () => openScene(opened + step, viewer.scene.layers[viewer.layer]?.name);
byId('close').onclick = () => dialog.close();
