"""Trains the example U-Net to tell discs from squares in noisy images, and writes its files beside this script.

The model takes grey images [N, H, W, 1] whose sides are multiples of 4, and gives for each pixel the probabilities of
background, disc and square. Needs Keras 3, TensorFlow and Pillow.
"""

from pathlib import Path

import keras
import numpy as np
from keras import layers
from PIL import Image

HERE = Path(__file__).parent
DISC, SQUARE = 1, 2


def draw(rng: np.random.Generator, count: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Images, and the class of each pixel. Brightness does not tell the shapes apart."""
    images = rng.normal(0, 0.1, (count, height, width, 1)).astype(np.float32)
    classes = np.zeros((count, height, width), np.int32)
    rows, columns = np.mgrid[:height, :width]
    for image, labels in zip(images, classes, strict=True):
        for _ in range(height * width // 256):
            down, across = rows - rng.integers(height), columns - rng.integers(width)
            kind = rng.choice([DISC, SQUARE])
            distance = np.hypot(down, across) if kind == DISC else np.maximum(abs(down), abs(across))
            radius = rng.uniform(3.5, 6)
            if not labels[distance <= radius + 1].any():
                labels[distance <= radius] = kind
                image[distance <= radius] += rng.uniform(0.5, 1)
    return images, classes


def block(x: keras.KerasTensor, filters: int, name: str) -> keras.KerasTensor:
    x = layers.Conv2D(filters, 3, padding="same", use_bias=False, name=f"{name}_conv")(x)
    x = layers.BatchNormalization(momentum=0.9, name=f"{name}_norm")(x)
    return layers.ReLU(name=f"{name}_relu")(x)


def unet() -> keras.Model:
    x = image = keras.Input((None, None, 1), name="image")
    skips = []
    for level, filters in enumerate([8, 16], 1):
        skips.append(block(x, filters, f"down{level}"))
        x = layers.MaxPooling2D(name=f"pool{level}")(skips[-1])
    x = block(block(x, 32, "middle1"), 32, "middle2")
    for level, skip in reversed(list(enumerate(skips, 1))):
        x = layers.Conv2DTranspose(skip.shape[-1], 3, strides=2, padding="same", name=f"grow{level}")(x)
        x = block(layers.Concatenate(name=f"join{level}")([x, skip]), skip.shape[-1], f"up{level}")
    return keras.Model(image, layers.Conv2D(3, 1, activation="softmax", name="classes")(x), name="unet")


def save_pictures() -> None:
    """Their sides are no multiples of 4."""
    rng = np.random.default_rng(1)
    (HERE / "pictures").mkdir(exist_ok=True)
    for name, height, width in [("wide.png", 45, 70), ("tall.jpg", 63, 42)]:
        (image,), _ = draw(rng, 1, height, width)
        Image.fromarray(np.uint8(255 * image[..., 0].clip(0, 1))).save(HERE / "pictures" / name, quality=95)


def main() -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = unet()
    trainer = keras.Model(model.input, model.output)  # shares the layers, and keeps the optimiser out of the file
    trainer.compile(keras.optimizers.Adam(5e-3), "sparse_categorical_crossentropy", metrics=["accuracy"])
    trainer.fit(*draw(rng, 1024, 32, 32), batch_size=16, epochs=6, validation_data=draw(rng, 64, 64, 64), verbose=2)
    model.save(HERE / "unet.keras")
    sample, _ = draw(rng, 1, 48, 64)
    np.save(HERE / "sample.npy", sample)
    np.savez_compressed(HERE / "expected.npz", classes=model.predict(sample, verbose=0))
    save_pictures()


if __name__ == "__main__":
    main()
