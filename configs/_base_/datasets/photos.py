# Your own photos: --data-root FOLDER --cfg-options train_dataloader.dataset.labels=SHEET
train_dataloader = dict(
    dataset=dict(type="PhotoFolder", image_size=112), batch_size=48, labelled_share=0.25
)
