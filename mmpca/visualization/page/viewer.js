/* exported byId, clamp, create, drawScene, fitView, inflate, loadScene, swatch, Viewer */
// Shows a scene of viewer.py down to the pixel. The report and the explorer both use it.

const MAX_ZOOM = 96;
// A pointer that moves further than this drags, and does not click.
const CLICK_DISTANCE = 4;

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function create(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swatch(colour) {
  const element = create('span', {className: 'swatch'});
  element.style.background = `rgb(${colour})`;
  return element;
}

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Response(stream).arrayBuffer();
}

// A layer's values in one part of a scene. Each covers `step` pixels of the image each way.
class Plane {
  constructor(values, width, step, ranks) {
    Object.assign(this, {values, width, step, ranks, height: values.length / width});
    this.half = null;
  }

  // With no value much smaller than a pixel of the screen, so that no thin line fades away.
  at(zoom) {
    if (this.step * zoom >= 0.6) return this;
    if (!this.half) {
      const width = Math.ceil(this.width / 2), height = Math.ceil(this.height / 2);
      this.half = new Plane(new Uint8Array(width * height), width, 2 * this.step, this.ranks);
      this.changed(0, this.height);
    }
    return this.half.at(zoom);
  }

  // Passes these rows on to the coarser planes. Of four values, that of the highest rank stays.
  changed(top, bottom) {
    const {values, width, ranks, half} = this;
    if (!half) return;
    for (let y = top & ~1; y < Math.min(bottom + 1 & ~1, this.height); y++) {
      for (let x = 0; x < width; x++) {
        const value = values[y * width + x], at = (y >> 1) * half.width + (x >> 1);
        if (!((x | y) & 1) || ranks[value] > ranks[half.values[at]]) half.values[at] = value;
      }
    }
    half.changed(top >> 1, bottom + 1 >> 1);
  }
}

async function loadScene(packed) {
  const parts = await Promise.all(packed.parts.map(async (part) => {
    const image = create('img', {src: part.image});
    await image.decode();
    const planes = await Promise.all(part.planes.map(async ({values, width, step}, index) => (
      new Plane(new Uint8Array(await inflate(values)), width, step, packed.layers[index].ranks)
    )));
    return {...part, image, planes};
  }));
  return {...packed, parts};
}

// A view is the image's point at the canvas's top left corner, and the canvas's pixels to its one.
function fitView(canvas, {left, top, width, height}) {
  const zoom = Math.min(canvas.width / width, canvas.height / height);
  return {
    x: left + (width - canvas.width / zoom) / 2,
    y: top + (height - canvas.height / zoom) / 2,
    zoom,
  };
}

// The values that are in sight, in their colours. Returns the picture and its place in the image.
function paintPlane(canvas, view, part, {values, width, height, step}, key) {
  const colours = new Uint8Array(4 * 256), table = new Uint32Array(colours.buffer);
  for (const [value, {colour}] of Object.entries(key))
    if (colour) colours.set([...colour, 255], 4 * value);
  const inSight = (start, pixels, count) => {
    const first = clamp(Math.floor(start / step), 0, count - 1);
    return [first, clamp(Math.ceil((start + pixels / view.zoom) / step), first + 1, count) - first];
  };
  const [left, columns] = inSight(view.x - part.left, canvas.width, width);
  const [top, rows] = inSight(view.y - part.top, canvas.height, height);
  const pixels = new ImageData(columns, rows), out = new Uint32Array(pixels.data.buffer);
  for (let y = 0, at = 0; y < rows; y++)
    for (let x = 0; x < columns; x++) out[at++] = table[values[(top + y) * width + left + x]];
  const picture = new OffscreenCanvas(columns, rows);
  picture.getContext('2d').putImageData(pixels, 0, 0);
  return [picture, part.left + left * step, part.top + top * step, columns * step, rows * step];
}

// Under a layer the image turns grey, so that every colour on the screen is the layer's.
function drawScene(canvas, scene, view, layer, opacity) {
  const context = canvas.getContext('2d');
  context.reset();
  context.fillStyle = '#202124';
  context.fillRect(0, 0, canvas.width, canvas.height);
  for (const part of scene.parts) {
    const box = [part.left, part.top, part.width, part.height];
    context.save();
    context.setTransform(view.zoom, 0, 0, view.zoom, -view.x * view.zoom, -view.y * view.zoom);
    context.imageSmoothingQuality = 'high';
    context.imageSmoothingEnabled = view.zoom < 3 || part.image.width < part.width;
    context.drawImage(part.image, ...box);
    if (layer >= 0) {
      for (const [operation, alpha] of [['saturation', 2 * opacity], ['source-over', opacity / 2]]) {
        Object.assign(context, {globalCompositeOperation: operation, globalAlpha: Math.min(alpha, 1)});
        context.fillRect(...box);
      }
      const plane = part.planes[layer].at(view.zoom);
      Object.assign(context, {globalAlpha: opacity, imageSmoothingEnabled: plane.step * view.zoom < 1});
      context.drawImage(...paintPlane(canvas, view, part, plane, scene.layers[layer].key));
    }
    context.restore();
  }
}

// The elements of viewer.html. A subclass may act on `pick` and `step`, and add to `draw`.
class Viewer {
  constructor() {
    this.canvas = byId('stage');
    this.scene = this.view = null;
    this.layer = -1;
    this.pointers = new Map();
    new ResizeObserver(() => this.resize()).observe(this.canvas);
    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => this.release(event);
    this.canvas.addEventListener('wheel', (event) => {
      event.preventDefault();
      const distance = event.deltaMode ? 40 * event.deltaY : event.deltaY;
      this.zoomBy(2 ** clamp(-distance / 200, -1, 1), this.place(event));
    }, {passive: false});
    this.canvas.onkeydown = (event) => this.key(event);
    byId('opacity').oninput = () => this.redraw();
    byId('zoom-in').onclick = () => this.zoomBy(2);
    byId('zoom-out').onclick = () => this.zoomBy(0.5);
    byId('fit').onclick = () => this.frame(this.scene.parts[0]);
    byId('detail').onclick = () => this.frame(this.scene.parts[1]);
  }

  // With the layer of this name on top, or with none.
  show(scene, layerName) {
    this.scene = scene;
    const names = scene.layers.map(({name}) => name);
    byId('layers').replaceChildren(...['Image', ...names].map((name, index) => {
      const onchange = () => this.choose(index - 1);
      return create('label', {}, create('input', {type: 'radio', name: 'layer', onchange}), name);
    }));
    byId('reduced').hidden = scene.parts.length === 1;
    byId('pixel').textContent = `${scene.parts[0].width} × ${scene.parts[0].height} pixels`;
    this.choose(names.indexOf(layerName));
    this.resize();
    this.frame(scene.parts[0]);
  }

  choose(layer) {
    this.layer = layer;
    byId('layers').elements[layer + 1].checked = true;
    const shown = this.scene.layers[layer]?.shown ?? [];
    const entries = shown.map(([name, colour]) => create('span', {}, swatch(colour), name));
    byId('legend').replaceChildren(...entries);
    this.redraw();
  }

  resize() {
    const {canvas} = this, ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) => Math.round(n * ratio));
    if (!width || !height || !this.scene) return;
    const wasWhole = !this.view || this.view.zoom <= this.leastZoom();
    Object.assign(canvas, {width, height});
    if (wasWhole) this.view = fitView(canvas, this.scene.parts[0]);
    this.draw();
  }

  leastZoom() {
    return fitView(this.canvas, this.scene.parts[0]).zoom;
  }

  frame(box) {
    this.view = fitView(this.canvas, box);
    this.redraw();
  }

  zoomBy(factor, [x, y] = [this.canvas.width / 2, this.canvas.height / 2]) {
    const old = this.view.zoom, least = this.leastZoom();
    this.view.zoom = clamp(old * factor, least, Math.max(MAX_ZOOM, least));
    this.pan(x * (1 - this.view.zoom / old), y * (1 - this.view.zoom / old));
  }

  // Moves the image by so many of the canvas's pixels, but keeps it in sight.
  pan(right, down) {
    const {view, canvas} = this, {width, height} = this.scene.parts[0];
    const within = (start, seen, length) => (
      seen >= length ? (length - seen) / 2 : clamp(start, 0, length - seen)
    );
    view.x = within(view.x - right / view.zoom, canvas.width / view.zoom, width);
    view.y = within(view.y - down / view.zoom, canvas.height / view.zoom, height);
    this.redraw();
  }

  redraw() {
    cancelAnimationFrame(this.nextFrame);
    this.nextFrame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    drawScene(this.canvas, this.scene, this.view, this.layer, byId('opacity').valueAsNumber);
    const percent = 100 * this.view.zoom * this.canvas.clientWidth / this.canvas.width;
    byId('zoom').textContent = `${percent.toFixed(0)}%`;
  }

  // In the canvas's pixels.
  place(event) {
    const ratio = this.canvas.width / this.canvas.clientWidth;
    return [event.offsetX * ratio, event.offsetY * ratio];
  }

  // In the image's pixels.
  point(event) {
    const [x, y] = this.place(event), {view} = this;
    return [view.x + x / view.zoom, view.y + y / view.zoom];
  }

  // A layer's value at a point, from the finest part that holds it.
  valueAt(layer, x, y) {
    const part = this.scene.parts.findLast(({left, top, width, height}) => (
      x >= left && x < left + width && y >= top && y < top + height
    ));
    if (!part) return undefined;
    const {values, width, step} = part.planes[layer];
    return values[Math.floor((y - part.top) / step) * width + Math.floor((x - part.left) / step)];
  }

  readOut(x, y) {
    if (this.valueAt(0, x, y) === undefined) return;
    const values = this.scene.layers.map(({name, key}, layer) => (
      `${name}: ${key[this.valueAt(layer, x, y)]?.name}`
    ));
    byId('pixel').textContent = [`x ${Math.floor(x)}, y ${Math.floor(y)}`, ...values].join(' · ');
  }

  press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, this.place(event));
    this.travelled = this.pointers.size > 1 ? Infinity : 0;
  }

  move(event) {
    const from = this.pointers.get(event.pointerId), to = this.place(event);
    if (!this.scene) return;
    if (!from) return this.readOut(...this.point(event));
    this.pointers.set(event.pointerId, to);
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const otherFinger = [...this.pointers.values()].find((place) => place !== to);
    this.travelled += distance(from, to);
    if (otherFinger) this.zoomBy(distance(to, otherFinger) / distance(from, otherFinger) || 1, otherFinger);
    else this.pan(to[0] - from[0], to[1] - from[1]);
  }

  release(event) {
    if (this.pointers.delete(event.pointerId) && event.type === 'pointerup' &&
        this.travelled <= CLICK_DISTANCE) this.pick(...this.point(event));
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]}[event.key];
    const factor = {'+': 2, '=': 2, '-': 0.5, '0': 0}[event.key];
    if (arrow) this.step(...arrow);
    else if (factor !== undefined) this.zoomBy(factor);
    else if (event.key >= 1 && event.key <= this.scene.layers.length + 1) this.choose(event.key - 2);
    else return;
    event.preventDefault();
  }

  pick(x, y) {
    this.readOut(x, y);
  }

  step(right, down) {
    this.pan(-right * this.canvas.width / 8, -down * this.canvas.height / 8);
  }
}

for (const button of document.querySelectorAll('.command button')) {
  button.onclick = async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = 'Copied';
  };
}
