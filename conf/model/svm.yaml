# One support vector machine a label.
_target_: moodbag.nn.SVM
c: auto # the weight of the loss against the penalty
class_weight: null # balanced, or a weight for each label
squared: false # the squared hinge
from_presence: false # max label by the largest margin of the presence SVMs, as Hsu, See and Wu did
offsets: false # tune class offsets or per-label thresholds for the metric
