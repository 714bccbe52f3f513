# The defaults of herdtag.shepherd.settings.RobotModel: a robot without faults.
